// Where a block's threads all combine into one element, each gathers its own
// terms, and they then add up in a tree. One atomic store is left.
//
//   parallel t on thread.x {         parallel t { part[t] = 0 }
//     for k in ... {           =>    parallel t { for k { part[t] += f(k) } }
//       atomic s[i] += f(k)          ...the tree, in shared memory...
//     }                              atomic s[i] += total
//   }
//
// On a device with warps, the threads of each first exchange their parts in
// registers, and only what is left needs a tree.

#ifndef HEDDLE_PASSES_GPU_REDUCE_H_
#define HEDDLE_PASSES_GPU_REDUCE_H_

#include "heddle/passes/gpu/nest.h"

namespace heddle::gpu {

// Takes and leaves a nest whose lone statements are pinned.
void ReduceInTrees(Nest& nest);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_REDUCE_H_
