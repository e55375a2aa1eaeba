// A dense array in host memory, for callers that have no tensors of their own.

#ifndef HEDDLE_RUNTIME_TENSOR_H_
#define HEDDLE_RUNTIME_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"

namespace heddle {

// Row-major, in elements. Since version 1.2, DLPack lets no tensor leave them
// out, though kernels take one that does.
std::vector<int64_t> DenseStrides(std::span<const int64_t> shape);

// Row-major, and aligned to a cache line. Move-only.
class Tensor {
 public:
  // Full of zeros. Fails if an extent is negative or the memory cannot be had.
  static absl::StatusOr<Tensor> Create(DLDataType dtype,
                                       std::span<const int64_t> shape);

  // Stays valid when the tensor is moved.
  DLTensor* get() const { return &state_->tensor; }

  DLDataType dtype() const { return get()->dtype; }
  std::span<const int64_t> shape() const { return state_->shape; }
  int64_t size() const;  // In elements.
  std::span<std::byte> bytes() const;
  template <typename T>
  std::span<T> as() const {
    return {static_cast<T*>(get()->data), bytes().size() / sizeof(T)};
  }

 private:
  struct State {
    ~State();
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    DLTensor tensor = {.device = {kDLCPU, 0}};
    void* allocation = nullptr;  // Holds the aligned data.
  };

  std::unique_ptr<State> state_;
};

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_TENSOR_H_
