// Sums of narrow integers' products, by the instructions that do two or four in
// each 32-bit lane. LLVM finds those only in a few forms of its own.

#ifndef HEDDLE_BACKENDS_CPU_DOT_PRODUCT_H_
#define HEDDLE_BACKENDS_CPU_DOT_PRODUCT_H_

#include "heddle/backends/cpu/frame.h"

namespace heddle::cpu {

// Null unless the last terms of `sum` suit one of the processor's.
Value* EmitDotProduct(Frame& frame, Expr sum);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_DOT_PRODUCT_H_
