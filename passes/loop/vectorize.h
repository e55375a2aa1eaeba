// Runs the iterations of a vector loop as the lanes of vector statements. Doing
// it here, and not in each backend's optimizer, means that it always happens.
//
//   vector(8) x in x0..min(x0 + 8, W) {
//     if a[x] < 0.0 { b[x] = s[0] }
//   }
// =>
//   let mask = m and a[ramp(x0, 1, 8) if m] < x8(0.0)
//   if fold_or(mask) { b[ramp(x0, 1, 8) if mask] = x8(s[0]) }
//
// where m is `ramp(0, 1, 8) < x8(min(8, W - x0))`.
//
// What is the same in every lane stays scalar. That is sound because of one
// rule: a statement runs only if some lane is active, unless it is wholly
// masked. Inactive lanes hold any values, so the variables that vary are made
// anew, with ranges that are true of all lanes.

#ifndef HEDDLE_PASSES_LOOP_VECTORIZE_H_
#define HEDDLE_PASSES_LOOP_VECTORIZE_H_

#include "heddle/ir/function.h"

namespace heddle {

// Takes a flattened function, and leaves no kVector loop. One that holds
// another becomes serial.
void VectorizeLoops(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_VECTORIZE_H_
