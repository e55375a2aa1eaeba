// What an expression of the layout algebra comes to.

#ifndef HEDDLE_IR_LAYOUT_VALUE_H_
#define HEDDLE_IR_LAYOUT_VALUE_H_

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/banks.h"
#include "heddle/ir/layout/core.h"
#include "heddle/ir/layout/swizzle.h"
#include "heddle/ir/layout/tiled_copy.h"
#include "heddle/ir/layout/tiled_mma.h"

namespace heddle::layout {

// A Coordinate is also a number or a tuple, and a SwizzledLayout a plain one.
using Value = std::variant<Coordinate, SwizzledLayout, Tiler, Swizzle, CopyAtom,
                           MmaAtom, TiledCopy, TiledMma, BankUse>;

// On one line. All but a BankUse can be read back as an expression.
std::string ToString(const Value& value);

// As in "a layout".
std::string_view KindOf(const Value& value);

// Each gives nothing if `value` cannot stand for that. A shape stands for its
// compact layout or its tiler, and a layout for a tiler.
std::optional<Tuple> AsTuple(const Value& value);
std::optional<absl::StatusOr<SwizzledLayout>> AsLayout(const Value& value);
std::optional<absl::StatusOr<Tiler>> AsTiler(const Value& value);

Value ValueOf(const Tuple& tuple);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_VALUE_H_
