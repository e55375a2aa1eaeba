// Bounds gives up at the product that counts a fused loop, since that may wrap.
// It does so only where the loop could never end, so a bound may wrap alike.

#ifndef HEDDLE_PASSES_ANALYSIS_COUNTS_H_
#define HEDDLE_PASSES_ANALYSIS_COUNTS_H_

#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/bounds.h"

namespace heddle {

// Replaces each such count in `e` by a variable that `vary` makes, which
// `bounds` must then take to range over the interval.
Expr RelaxCounts(Expr e, Bounds& bounds,
                 absl::FunctionRef<Expr(const Interval&)> vary);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_COUNTS_H_
