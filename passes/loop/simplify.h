// Simplifies each expression under what is known where it stands: loop bounds,
// lets, conditions and earlier asserts. Then removes what that made idle.
//
//   for x in 0..W {
//     let i = x - 1                           for x in 1..W {
//     if 0 <= i {                     =>        b[x] = a[x - 1]
//       b[x] = a[min(i, W - 1)]               }
//     }
//   }
//
// Other passes can therefore write the general case, and leave the rest to this
// one. It never moves a load, and never copies a statement.

#ifndef HEDDLE_PASSES_LOOP_SIMPLIFY_H_
#define HEDDLE_PASSES_LOOP_SIMPLIFY_H_

#include "heddle/ir/function.h"

namespace heddle {

// Takes a function at any stage: buffers or pointers, scalars or vectors.
void SimplifyFunction(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_SIMPLIFY_H_
