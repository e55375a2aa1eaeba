// The vocabulary of vector code: masks, folds and lanes. Here a scalar may
// stand wherever a vector does, for the same value in every lane.

#ifndef HEDDLE_PASSES_LOOP_LANES_H_
#define HEDDLE_PASSES_LOOP_LANES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

inline bool IsVarying(Expr e) { return e.type().is_vector(); }

// `e` as a vector.
Expr Widen(Expr e, int lanes);

// 0, 1, 2, ...
Expr LaneNumbers(Context& context, Scalar type, int lanes);

// The lanes that are in both masks.
Expr Intersect(Expr a, Expr b);

// Whether any lane is set: with no vector work, for a comparison of ramps.
Expr AnyLane(Expr mask);

// The scalar that `op`, as for FoldLanes, leaves any other unchanged by.
Expr Identity(Context& context, Op op, Type type);

// FoldLanes over the lanes of `mask`.
Expr FoldActive(Op op, Expr vector, Expr mask);

// The number, an i32, of the first or last lane that is set in `mask`.
Expr FirstLane(Expr mask);
Expr LastLane(Expr mask);

// The value in the lane numbered `lane`, which is an i32.
Expr PickLane(Expr vector, Expr lane);

// Lane i holds exactly `base + i * stride`: nothing wraps.
struct Line {
  Expr base;
  int64_t stride = 0;  // Small enough to multiply by any lane's number.
};
// Matches an integer broadcast, or such a ramp.
std::optional<Line> MatchLine(Expr vector);

// The lanes of a small expression of constant i64 ramps.
std::optional<std::vector<int64_t>> ConstantLanes(Expr vector);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_LANES_H_
