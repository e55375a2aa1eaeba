// Offsets as sums, to tell which accesses are a constant distance apart.

#ifndef HEDDLE_BACKENDS_CPU_OFFSET_SHAPE_H_
#define HEDDLE_BACKENDS_CPU_OFFSET_SHAPE_H_

#include <cstdint>
#include <map>
#include <optional>

#include "heddle/ir/expr.h"

namespace heddle::cpu {

// `constant + terms + lane * (stride + steps)`, with wrapping.
struct OffsetShape {
  using Terms = std::map<Expr, int64_t, ById>;  // With their factors.

  static OffsetShape Of(Expr offsets);

  // Whether the lanes are evenly spaced.
  bool is_line() const;
  // Their spacing, if they are and it is a constant.
  std::optional<int64_t> constant_stride() const;
  // Whether all but the constants are equal.
  bool IsLike(const OffsetShape& other) const {
    return stride == other.stride && terms == other.terms &&
           steps == other.steps;
  }

  int64_t constant = 0;
  Terms terms;  // Scalars and vectors.
  int64_t stride = 0;
  Terms steps;
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_OFFSET_SHAPE_H_
