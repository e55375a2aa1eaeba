// A tensor that makes stray accesses show: it ends or starts at a page that
// faults, and all other bytes about it hold a pattern.

#ifndef HEDDLE_TESTING_GUARDED_TENSOR_H_
#define HEDDLE_TESTING_GUARDED_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dlpack/dlpack.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/type.h"

namespace heddle::test {

class GuardedTensor {
 public:
  struct Placement {
    bool guard_before = false;  // Else the guard page comes right after.
    int row_padding = 0;        // Spare elements after each last dimension.
  };

  // The elements start as the pattern too.
  GuardedTensor(Scalar element, std::vector<int64_t> shape,
                Placement placement);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  ~GuardedTensor();

  DLTensor* get() { return &tensor_; }
  Scalar element() const { return element_; }
  int64_t size() const { return size_; }

  // `place` counts elements in row-major order.
  std::vector<int64_t> IndicesOf(int64_t place) const;
  std::byte* Address(int64_t place) const;
  interp::Value Get(int64_t place) const {
    return interp::LoadValue(element_, Address(place));
  }
  void Set(int64_t place, interp::Value value) {
    interp::StoreValue(element_, value, Address(place));
  }

  // Whether every byte that belongs to no element still holds the pattern.
  bool SurroundingsAreIntact() const;

 private:
  Scalar element_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
  int64_t size_ = 1;
  int64_t row_ = 1;
  int row_padding_;
  std::span<std::byte> usable_;  // Between two guard pages.
  DLTensor tensor_ = {.device = {kDLCPU, 0}};
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_GUARDED_TENSOR_H_
