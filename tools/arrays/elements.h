// Reads and writes the elements of a tensor whose type is known at run time.

#ifndef HEDDLE_TOOLS_ARRAYS_ELEMENTS_H_
#define HEDDLE_TOOLS_ARRAYS_ELEMENTS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/type.h"
#include "heddle/runtime/tensor.h"

namespace heddle::arrays {

// Full of zeros.
absl::StatusOr<Tensor> NewTensor(Type element, std::span<const int64_t> shape);
absl::StatusOr<Tensor> Copy(const Tensor& tensor);
// Rounds each element of a float tensor to another float type.
absl::StatusOr<Tensor> ConvertFloats(const Tensor& tensor, Type element);

Type ElementType(const Tensor& tensor);

// As a parameter is declared: "f32[3, 4]".
std::string Describe(Type element, std::span<const int64_t> shape);
std::string Describe(const Tensor& tensor);

// A view of a tensor's elements, in row-major order.
class Elements {
 public:
  explicit Elements(const Tensor& tensor);

  Type type() const { return type_; }
  int64_t size() const { return size_; }

  // Exact, but for integers past 2^53.
  double Number(int64_t i) const;
  // For integers and bools.
  __int128 Integer(int64_t i) const;
  // The shortest text that tells the value from its neighbours.
  std::string Text(int64_t i) const;

  // For floats. Rounds to nearest even.
  void SetFloat(int64_t i, double value) const;
  // For integers, which wrap, and for bools, which take 0 or 1.
  void SetInteger(int64_t i, uint64_t value) const;

 private:
  template <typename T>
  T& At(int64_t i) const {
    return static_cast<T*>(data_)[i];
  }

  void* data_;
  int64_t size_;
  Type type_;
};

}  // namespace heddle::arrays

#endif  // HEDDLE_TOOLS_ARRAYS_ELEMENTS_H_
