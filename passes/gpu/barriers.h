// Keeps only the barriers that order two uses of the same bytes.
//
// This comes last, once buffers have their addresses: two that share some of
// the block's memory conflict as one buffer would.

#ifndef HEDDLE_PASSES_GPU_BARRIERS_H_
#define HEDDLE_PASSES_GPU_BARRIERS_H_

#include <span>

#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// The nest has a Barrier before each phase. Other buffers than `shared` are in
// global memory, or private.
void PruneBarriers(Nest& nest, std::span<const Kernel::SharedBuffer> shared);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_BARRIERS_H_
