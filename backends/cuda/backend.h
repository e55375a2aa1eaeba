// The compiler side of the targets `cuda` and `cuda-sim`.

#ifndef HEDDLE_BACKENDS_CUDA_BACKEND_H_
#define HEDDLE_BACKENDS_CUDA_BACKEND_H_

#include <cstdint>
#include <string>

#include "heddle/backends/backend.h"

namespace heddle::cuda {

enum class Gpus : uint8_t {
  // Code is for the GPU at hand, if there is one, and has a cubin.
  kReal,
  // There is one of each architecture, and it takes only PTX.
  kSimulated,
};

// For RegisterBackend. `name` is that of a Platform.
BackendInfo DescribeBackend(std::string name, std::string summary, Gpus gpus);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_BACKEND_H_
