// Arithmetic across lanes that keeps a ramp a ramp, so that a backend can tell
// dense, reversed and strided accesses from gathers.

#ifndef HEDDLE_PASSES_LOOP_RAMP_ALGEBRA_H_
#define HEDDLE_PASSES_LOOP_RAMP_ALGEBRA_H_

#include <span>

#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

// The scalar operation `like`, which is no load, on each lane of `operands`.
// Scalars among those stand for every lane, and so may a scalar result.
Expr ApplyToLanes(Expr like, std::span<const Expr> operands,
                  Simplifier& simplifier);

// The same for a binary operation.
Expr ApplyToLanes(Op op, Expr a, Expr b, Simplifier& simplifier);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_RAMP_ALGEBRA_H_
