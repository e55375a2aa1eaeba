// The descriptors of a launch's bulk copies.

#ifndef HEDDLE_BACKENDS_CUDA_TENSOR_MAPS_H_
#define HEDDLE_BACKENDS_CUDA_TENSOR_MAPS_H_

#include <cuda.h>

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/source/entry.h"

namespace heddle::cuda {

// `arguments` are the kernel's: addresses, and scalars in 64 bits. Gives false
// if no descriptor can stand for the tensor, as when its rows are not aligned.
// A context must be current, of a GPU with that `capability`.
absl::StatusOr<bool> Encode(const Api& api, int capability,
                            const TensorMap& map,
                            std::span<const uint64_t> arguments,
                            CUtensorMap& encoded);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_TENSOR_MAPS_H_
