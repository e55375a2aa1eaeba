// What a driver has to know of a kernel to launch it: see source.h.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_ENTRY_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_ENTRY_H_

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cuda {

// What cuTensorMapEncodeTiled makes at each launch, with no interleave, element
// strides of 1, and zeros out of bounds.
struct TensorMap {
  static constexpr int kMaxRank = 5;

  // These three hold numbers of the kernel's parameters.
  int pointer = 0;
  std::vector<int> extents;  // Innermost dimension first.
  std::vector<int> strides;  // In elements, for all but the innermost.

  int element_bytes = 0;
  std::vector<int> box;
  int swizzle_bytes = 0;  // 0, 32, 64 or 128.
};

struct Entry {
  std::string symbol;
  int64_t shared_bytes = 0;  // All are dynamic, so the launch passes this.
  std::vector<TensorMap> maps;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_ENTRY_H_
