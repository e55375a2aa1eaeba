// From the bytes of a proto::File, less its header, to IR that is yet to be
// verified: each node is well formed, but any expression may be missing.

#ifndef HEDDLE_IR_SERIAL_DECODE_H_
#define HEDDLE_IR_SERIAL_DECODE_H_

#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/module.h"

namespace heddle::serial {

// An error's message is a phrase with no location.
absl::StatusOr<std::variant<Module, Schedule, Function>> Decode(
    std::string_view payload);

}  // namespace heddle::serial

#endif  // HEDDLE_IR_SERIAL_DECODE_H_
