// Some of a vector's lanes, as an expression of their own.

#ifndef HEDDLE_BACKENDS_C_FAMILY_LANES_H_
#define HEDDLE_BACKENDS_C_FAMILY_LANES_H_

#include <span>

#include "heddle/ir/expr.h"

namespace heddle::c_family {

// `width` lanes of `ramp`, from the i64 `first` on. One lane is a scalar.
Expr SliceRamp(Expr ramp, Expr first, int width);

// Whether all lanes of `mask` hold, for Op::kAnd, or any, for Op::kOr: a scalar
// that looks only at the ends of ramps. No expression if there is none.
Expr FoldAtEnds(Op op, Expr mask);

// An i64 vector with the values of `constants`, if a short formula gives them.
Expr MatchProgression(std::span<const Expr> constants);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_LANES_H_
