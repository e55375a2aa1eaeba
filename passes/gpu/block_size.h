// Chooses how many threads a block has along each axis.
//
// An axis is as long as the longest loop that is bound to it, if a tile or a
// constant shape caps that. Other loops make do with the threads that there
// are, or get a share of 256 if they have the axis to themselves.

#ifndef HEDDLE_PASSES_GPU_BLOCK_SIZE_H_
#define HEDDLE_PASSES_GPU_BLOCK_SIZE_H_

#include "absl/status/status.h"
#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/reach.h"

namespace heddle::gpu {

// Sets `threads` and `thread`, or names the loop that is past the limits.
absl::Status ChooseBlockSize(Nest& nest, Reach& reach);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_BLOCK_SIZE_H_
