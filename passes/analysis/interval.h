// The terms in which symbolic bounds are asked for and given.

#ifndef HEDDLE_PASSES_ANALYSIS_INTERVAL_H_
#define HEDDLE_PASSES_ANALYSIS_INTERVAL_H_

#include <functional>
#include <optional>

#include "heddle/ir/expr.h"

namespace heddle {

// An over-approximation: every value is from `min` to `max`, both included.
// Both are i64s; no expression means no bound on that side.
struct Interval {
  Expr min;
  Expr max;

  bool is_bounded() const { return min && max; }
};

// Says what a leaf ranges over, in terms of older variables, or none if it is
// fixed. It is asked about each variable, and about each kRead, kCall and
// kLoad, which vary whatever it says. An interval with equal ends is a
// definition, and is substituted; for a leaf that is no i64, the ends are
// casts. Answers must not change.
using LeafIntervals = std::function<std::optional<Interval>(Expr leaf)>;

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_INTERVAL_H_
