// Reads the loop IR from the text that ToString(Function) prints, or that
// someone wrote. docs/ir.md has the grammar.

#ifndef HEDDLE_IR_TEXT_PARSER_H_
#define HEDDLE_IR_TEXT_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/location.h"

namespace heddle {

// Whether the text starts as loop IR does, and so is no kernel's source.
bool IsFunctionText(std::string_view text);

// The result is verified, and has a Context of its own. Any fault, a newer
// version included, is kInvalidArgument and points into the text.
absl::StatusOr<Function> ParseFunction(Source source);

}  // namespace heddle

#endif  // HEDDLE_IR_TEXT_PARSER_H_
