// Expressions for a vector's lanes, and for the arrays that hold them.

#ifndef HEDDLE_BACKENDS_C_FAMILY_LANES_H_
#define HEDDLE_BACKENDS_C_FAMILY_LANES_H_

#include <span>
#include <string>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::c_family {

// The mask that is true in each.
Expr AllLanes(Context& context, int lanes);
// The offsets of an array's first `lanes` elements.
Expr Start(Context& context, int lanes);
// Without a mask.
Expr LoadAt(Expr pointer, Scalar element, Expr index);
// Appends the allocation of an element for each lane of `type`.
Expr NewArray(Context& context, const std::string& name, Type type, Block& out);

// `width` lanes of `ramp`, from the i64 `first` on. One lane is a scalar.
Expr SliceRamp(Expr ramp, Expr first, int width);

// Whether all lanes of `mask` hold, for Op::kAnd, or any, for Op::kOr: a scalar
// that looks only at the ends of ramps. No expression if there is none.
Expr FoldAtEnds(Op op, Expr mask);

// An i64 vector with the values of `constants`, if a short formula gives them.
Expr MatchProgression(std::span<const Expr> constants);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_LANES_H_
