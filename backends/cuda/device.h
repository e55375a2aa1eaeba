// The runtime side of the `cuda` backend. A program that links just this loads
// and runs its artifacts, with no part of the compiler and no NVRTC.
//
// A tensor on the device has the type kDLCUDA, and an address as its `data`.

#ifndef HEDDLE_BACKENDS_CUDA_DEVICE_H_
#define HEDDLE_BACKENDS_CUDA_DEVICE_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/plan/queue.h"

// As <cuda.h> has it. A cudaStream_t is the same.
using CUstream = struct CUstream_st*;

namespace heddle::cuda {

// The queue on which artifacts for the target load, be it "cuda:1" or
// "cuda-sim". There is one for each GPU, which lasts as long as the process.
// Its calls return when their work is done.
absl::StatusOr<std::shared_ptr<plan::Queue>> DefaultQueue(
    std::string_view target = "cuda");

// Runs kernels on the caller's own stream, which is null or of the primary
// context of the target's GPU, and which must last for as long as it is used.
// A call whose tensors are all on the device may return with its work queued.
absl::StatusOr<std::shared_ptr<plan::Queue>> UseStream(
    CUstream stream, std::string_view target = "cuda");

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_DEVICE_H_
