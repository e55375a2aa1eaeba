// Keeps the kTensor buffers in Blackwell's tensor memory.
//
// That is 128 lanes of up to 512 columns, of 32 bits each. A warp reaches 32 of
// the lanes, and each of its threads has one as its private array. An element
// takes a column, or two if it has 64 bits. The warps past the first four have
// further columns of the same lanes.
//
// A load or a store is the whole warp's, and names one column for all threads.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_TENSOR_MEMORY_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_TENSOR_MEMORY_H_

#include <memory>

#include "heddle/backends/cuda/source/kernel_text.h"

namespace heddle::cuda {

// Null if the kernel has no such buffer. It must be asked before any other.
std::unique_ptr<Extension> TensorMemory(KernelText& text);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_TENSOR_MEMORY_H_
