// Whether a layout puts two elements in one place.

#ifndef HEDDLE_IR_LAYOUT_COLLISION_H_
#define HEDDLE_IR_LAYOUT_COLLISION_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// Two different coordinates, with an index for each mode, and their one offset.
struct Collision {
  std::vector<int64_t> first;
  std::vector<int64_t> second;
  int64_t offset = 0;
};

// Law: gives a collision if and only if there is one, also where modes
// interleave, as in (3,2):(2,3). With `limits`, one for each mode, only the
// indices below them count.
//
// The problem is as hard as subset sum, so the search is refused after about a
// million steps. A layout whose strides do not interleave takes one a digit.
absl::StatusOr<std::optional<Collision>> FindCollision(
    const Layout& layout, std::span<const int64_t> limits = {});

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_COLLISION_H_
