// The atoms' names in an expression, and the fields that follow a dot.

#ifndef HEDDLE_IR_LAYOUT_FIELDS_H_
#define HEDDLE_IR_LAYOUT_FIELDS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/value.h"

namespace heddle::layout {

// An atom, perhaps with a field, as in "ldmatrix.x4.src". The status is
// NotFound if `name` starts with no atom's.
absl::StatusOr<Value> LookUp(std::string_view name);

absl::StatusOr<Value> FieldOf(const Value& value, std::string_view field);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_FIELDS_H_
