// Copies a loop's body once for each iteration. What was indexed by the loop is
// then indexed by constants, which lets a small buffer live in registers.
//
//   unrolled(3) i in 0..n {          if 0 < n { t[0] = a[0] }
//     t[i] = a[i]              =>    if 1 < n { t[1] = a[1] }
//   }                                if 2 < n { t[2] = a[2] }
//
// It runs while accesses still have an index for each dimension, because those
// are exact and simplify well, which offsets with unknown strides do not.

#ifndef HEDDLE_PASSES_LOOP_UNROLL_H_
#define HEDDLE_PASSES_LOOP_UNROLL_H_

#include "heddle/ir/function.h"

namespace heddle {

// Leaves no kUnrolled loop. Also unrolls a vector loop of one lane, and one
// that holds another vector loop, if the copies are small.
void UnrollLoops(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_UNROLL_H_
