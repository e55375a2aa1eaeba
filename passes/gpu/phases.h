// Turns a block's loops into the program of one thread.
//
// A *phase* is a statement in which no thread depends on another. Between two
// phases there may have to be a barrier, which every thread must reach. So the
// conditions that tell threads apart move inward, onto each phase:
//
//   parallel ty in 0..n on thread.y {    barrier
//     allocate s[32]                     if ty < n { s[32 * ty + tx] = v }
//     parallel tx { s[tx] = v }      =>  barrier
//     parallel tx { f(s[31 - tx]) }      if ty < n { f(s[32 * ty + 31 - tx]) }
//   }
//
// A loop around several phases runs as often as any thread needs. When a check
// fails, the whole block learns of it and stops.

#ifndef HEDDLE_PASSES_GPU_PHASES_H_
#define HEDDLE_PASSES_GPU_PHASES_H_

#include "heddle/passes/gpu/nest.h"

namespace heddle::gpu {

// Comes after PartitionAmongThreads. It leaves only serial loops, and a Barrier
// wherever one could stand, to be pruned.
void SplitIntoPhases(Nest& nest);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_PHASES_H_
