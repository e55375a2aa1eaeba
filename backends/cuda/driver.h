// A CUDA stream, as what plans run on.

#ifndef HEDDLE_BACKENDS_CUDA_DRIVER_H_
#define HEDDLE_BACKENDS_CUDA_DRIVER_H_

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <string>

#include "heddle/backends/cuda/context.h"
#include "heddle/runtime/plan/driver.h"

namespace heddle::cuda {

// When a call with all its tensors on the device returns.
enum class Return : uint8_t { kWhenDone, kWhenQueued };

// The context outlives the result, and the stream its commands.
std::unique_ptr<plan::Driver> MakeDriver(std::string target,
                                         PrimaryContext& context,
                                         CUstream stream, Return when);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_DRIVER_H_
