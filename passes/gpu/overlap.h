// Makes room for a pipelined loop's copies to run ahead of its other work. Each
// buffer that they fill gets a slot for every stage:
//
//   for k in 0..n stages 3 {          allocate s[3 * 64]
//     allocate s[64]                  for k in 0..n stages 3 {
//     s[t] = a[64 * k + t]      =>      let slot = k % 3
//     barrier                           barrier; s[64 * slot + t] = ...
//     ... s[63 - t]                     barrier; ... s[64 * slot + 63 - t]
//   }                                 }
//
// Kernel::body says what a backend may then do.

#ifndef HEDDLE_PASSES_GPU_OVERLAP_H_
#define HEDDLE_PASSES_GPU_OVERLAP_H_

#include "heddle/passes/gpu/nest.h"

namespace heddle::gpu {

// Comes after SplitIntoPhases. A loop with nothing that can run ahead, or on a
// device that has no use for it, loses its `stages`.
void MakeSlotsForCopies(Nest& nest);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_OVERLAP_H_
