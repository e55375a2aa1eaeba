// Says which threads of a block run each statement.

#ifndef HEDDLE_PASSES_GPU_THREADS_H_
#define HEDDLE_PASSES_GPU_THREADS_H_

#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/reach.h"

namespace heddle::gpu {

// Makes each thread loop run the thread's own index, from 0 to no more than the
// block has. One that is longer takes several passes:
//
//   parallel x in 0..W on thread.x     parallel t in 0..64 on thread.x
//     ...                         =>     parallel pass in 0..(W - t + 63) / 64
//                                          let x = 64 * pass + t
//
// Loops on `threads` are fused, and spread so over the axes that are free.
void NormalizeThreadLoops(Nest& nest, Reach& reach);

// Gives each store a loop on every axis of the block, so that what no thread
// loop was around runs once, on the first thread. What stays outside is
// *control*: the threads along the axes that are still free all evaluate it.
void PinLoneStatements(Nest& nest);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_THREADS_H_
