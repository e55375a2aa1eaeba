// Which expressions integer sets can describe exactly.

#ifndef HEDDLE_IR_SETS_QUASI_AFFINE_H_
#define HEDDLE_IR_SETS_QUASI_AFFINE_H_

#include "heddle/ir/expr.h"

namespace heddle {

// Whether this node's own operation is read exactly, whatever its operands are.
// A variable has no operation, so the answer is no.
bool IsQuasiAffine(Expr e);

}  // namespace heddle

#endif  // HEDDLE_IR_SETS_QUASI_AFFINE_H_
