// Gives a kernel's variables the constant ranges that show where index
// arithmetic is exact.

#ifndef HEDDLE_PASSES_ANALYSIS_RANGES_H_
#define HEDDLE_PASSES_ANALYSIS_RANGES_H_

#include <memory>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"

namespace heddle {

// A copy of `kernel` in `context`, with variables and sites of its own. Loop,
// reduction and let variables are made outermost first, with the ranges of
// their bounds or values. A func's indices have ranges that hold every point
// that is used. `given` holds the variables, in `context`, for all parameters
// and sizes. `kernel` is only read, so compilations can share it.
Kernel WithRanges(const Kernel& kernel, std::shared_ptr<Context> context,
                  const ExprMap<Expr>& given);

// The same in a new context, for calls in which the wide scalars are small, and
// the sizes and scalars of `narrower` keep to those ranges.
Kernel WithRanges(const Kernel& kernel,
                  const ExprMap<ValueRange>& narrower = {});

// The i64 and u64 scalar parameters that reach an index, a loop bound, a shape
// or a condition of an `if`, `where` or `assume` with their whole range, where
// sums might wrap. The compiler makes a variant for when they are small.
std::vector<Expr> WideScalars(const Kernel& kernel);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_RANGES_H_
