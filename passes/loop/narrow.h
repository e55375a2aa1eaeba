// Indices have 64 bits, but vectors of them take twice the registers, and most
// machines cannot multiply, divide or convert them in one instruction. This
// pass computes them in 32 bits where their ranges show that nothing is lost.
//
//   t[i64(v) * x8(3) + x8(1)]    =>  t[i64(i32(v) * x8(3) + x8(1))]
//   ramp(x, 1, 8) < x8(W)        =>  ramp(0, 1, 8) < x8(i32(clamp(W - x, ...)))

#ifndef HEDDLE_PASSES_LOOP_NARROW_H_
#define HEDDLE_PASSES_LOOP_NARROW_H_

#include "heddle/ir/function.h"

namespace heddle {

// Leaves ramps that are offsets as they are.
void NarrowVectors(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_NARROW_H_
