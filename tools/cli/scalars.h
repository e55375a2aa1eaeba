// Scalar arguments, from their text.

#ifndef HEDDLE_TOOLS_CLI_SCALARS_H_
#define HEDDLE_TOOLS_CLI_SCALARS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/ir/type.h"
#include "heddle/runtime/argument.h"

namespace heddle::cli {

// Gives a bool, an int64_t, a uint64_t or a double, by the kind of `type`. An
// error is a clause that says what is wrong with the text.
absl::StatusOr<Argument> ParseScalarArgument(std::string_view text, Type type);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_SCALARS_H_
