// The operations that an expression can call, by CuTe's names for them.

#ifndef HEDDLE_IR_LAYOUT_FUNCTIONS_H_
#define HEDDLE_IR_LAYOUT_FUNCTIONS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/value.h"

namespace heddle::layout {

// The status is NotFound if there is no such function.
absl::StatusOr<Value> Call(std::string_view function,
                           std::span<const Value> arguments);

// Each way to call a function, as in "complement(layout, shape)".
std::vector<std::string> FunctionForms();

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_FUNCTIONS_H_
