// The descriptors that bulk tensor copies read.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MAP_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MAP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

namespace heddle::cuda::sim {

// The arguments of cuTensorMapEncodeTiled, with no interleave and zeros for
// what is out of bounds. The innermost dimension comes first.
struct TiledTensor {
  uint64_t address = 0;
  int element_bytes = 0;
  std::vector<uint64_t> extents;
  std::vector<uint64_t> strides;  // In bytes, for all but the innermost.
  std::vector<uint32_t> box;
  std::vector<uint32_t> element_strides;  // Empty for all ones.
  int swizzle_bytes = 0;                  // 0, 32, 64 or 128.
};

// As opaque as a CUtensorMap, and as large, but not the same bits.
using TensorMap = std::array<std::byte, 128>;

// Refuses, with InvalidArgument, what cuda.h says that the driver refuses.
absl::StatusOr<TensorMap> EncodeTensorMap(const TiledTensor& tensor);

// Nothing, if EncodeTensorMap did not make these bytes.
std::optional<TiledTensor> DecodeTensorMap(const TensorMap& map);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MAP_H_
