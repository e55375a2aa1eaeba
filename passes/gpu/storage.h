// Finds room for a kernel's buffers.
//
// A thread's own stay where they are, and a block's go to shared memory, where
// those that are never live at once overlap. What does not fit, or has no
// constant size, gets a slice of global memory for each thread or block.

#ifndef HEDDLE_PASSES_GPU_STORAGE_H_
#define HEDDLE_PASSES_GPU_STORAGE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// Gives the buffers whose sizes are not constant a modest constant size, and
// returns the condition under which that is enough: false if there are none.
Expr AssumeSmallBuffers(Nest& nest);

// Comes after SplitIntoPhases, and fills in `kernel`'s shared buffers. Returns
// the global ones, each with the factors for one block. Their Allocates stay in
// the body as kHeap, or kShared for a block's, until RemovePlaced. `slot`
// numbers the blocks of a launch from 0.
absl::StatusOr<std::vector<Allocate>> PlaceBuffers(Nest& nest, Expr slot,
                                                   Kernel& kernel);

// Leaves only the Allocates of private memory.
void RemovePlaced(Block& block);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_STORAGE_H_
