// Readies a nest for buffers in tensor memory, where each thread has a row that
// no other can reach, and which only whole warps use.

#ifndef HEDDLE_PASSES_GPU_TENSOR_MEMORY_H_
#define HEDDLE_PASSES_GPU_TENSOR_MEMORY_H_

#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/reach.h"

namespace heddle::gpu {

// Comes right after ChooseBlockSize. On a device with no such memory, they are
// buffers like any other. Else the block grows to whole warps, and short serial
// loops count from 0, so that ranges show which row an index is in.
void PrepareTensorMemory(Nest& nest, Reach& reach);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_TENSOR_MEMORY_H_
