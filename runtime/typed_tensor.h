// Tensors in host memory whose element type and rank are part of their C++
// type. An Executable takes them as they are.

#ifndef HEDDLE_RUNTIME_TYPED_TENSOR_H_
#define HEDDLE_RUNTIME_TYPED_TENSOR_H_

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "heddle/runtime/core/core.h"
#include "heddle/runtime/half.h"
#include "heddle/runtime/tensor.h"

namespace heddle {

// For bool, the integers, float, double, Float16 and BFloat16.
template <typename T>
constexpr DLDataType DataTypeOf() {
  using Plain = std::remove_const_t<T>;
  constexpr bool kIsBfloat = std::same_as<Plain, BFloat16>;
  static_assert(kIsBfloat || std::same_as<Plain, Float16> ||
                    (std::is_arithmetic_v<T> && sizeof(T) <= 8),
                "kernels have no such element type");
  DLDataTypeCode code = kIsBfloat ? kDLBfloat : kDLFloat;
  if (std::same_as<Plain, bool>) {
    code = kDLBool;
  } else if (std::is_integral_v<T>) {
    code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  }
  return {static_cast<uint8_t>(code), 8 * sizeof(T), 1};
}

// Someone else's memory, as a span is. A view of const elements can only be an
// input.
template <typename T, size_t kRank>
class TensorView {
 public:
  using Extents = std::array<int64_t, kRank>;

  TensorView() = default;
  // Dense and row-major.
  TensorView(T* data, const Extents& shape) : data_(data), shape_(shape) {
    // Unsigned, since the extents of an empty array may multiply to anything.
    uint64_t stride = 1;
    for (size_t d = kRank; d-- > 0; stride *= shape[d]) {
      strides_[d] = static_cast<int64_t>(stride);
    }
  }
  // `data` is the element at index 0. Strides count elements, and have any
  // sign.
  TensorView(T* data, const Extents& shape, const Extents& strides)
      : data_(data), shape_(shape), strides_(strides) {}

  // Fails unless `tensor` is in host memory, with this type and rank.
  static absl::StatusOr<TensorView> Of(const DLTensor& tensor) {
    constexpr DLDataType kType = DataTypeOf<T>();
    if (tensor.dtype.code != kType.code || tensor.dtype.bits != kType.bits ||
        tensor.dtype.lanes != 1 || tensor.ndim != kRank) {
      return absl::InvalidArgumentError(
          "error: the tensor has another element type or rank than its view");
    }
    std::byte* const first =
        tensor.data == nullptr
            ? nullptr
            : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    if (!heddle_is_on_host(tensor.device.device_type) ||
        (kRank > 0 && tensor.shape == nullptr) ||
        reinterpret_cast<uintptr_t>(first) % alignof(T) != 0) {
      return absl::InvalidArgumentError(
          "error: a view needs a tensor with a shape, in aligned host memory");
    }
    Extents shape = {};
    std::copy_n(tensor.shape, kRank, shape.begin());
    TensorView view(reinterpret_cast<T*>(first), shape);
    if (tensor.strides != nullptr) {
      std::copy_n(tensor.strides, kRank, view.strides_.begin());
    }
    return view;
  }

  operator TensorView<const T, kRank>() const
    requires(!std::is_const_v<T>)
  {
    return {data_, shape_, strides_};
  }

  T* data() const { return data_; }
  const Extents& shape() const { return shape_; }
  const Extents& strides() const { return strides_; }

  // Indices are not checked.
  template <std::integral... Index>
    requires(sizeof...(Index) == kRank)
  T& operator()(Index... index) const {
    [[maybe_unused]] size_t d = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(index) * strides_[d++]), ...);
    return data_[offset];
  }

  // Its shape and strides point into this view.
  DLTensor ToDlpack() const {
    return {.data = const_cast<std::remove_const_t<T>*>(data_),
            .device = {kDLCPU, 0},
            .ndim = kRank,
            .dtype = DataTypeOf<T>(),
            .shape = const_cast<int64_t*>(shape_.data()),
            .strides = const_cast<int64_t*>(strides_.data())};
  }

 private:
  T* data_ = nullptr;
  Extents shape_ = {};
  Extents strides_ = {};
};

// `TensorView(pixels, {height, width})` needs no template arguments.
template <typename T, size_t kRank>
TensorView(T*, const int64_t (&)[kRank]) -> TensorView<T, kRank>;
template <typename T, size_t kRank>
TensorView(T*, const int64_t (&)[kRank], const int64_t (&)[kRank])
    -> TensorView<T, kRank>;

// A Tensor with a type: dense, row-major and move-only. A const one can only be
// an input.
template <typename T, size_t kRank>
class TypedTensor {
 public:
  using Extents = std::array<int64_t, kRank>;

  // Full of zeros. Fails if an extent is negative or the memory cannot be had.
  static absl::StatusOr<TypedTensor> Create(const Extents& shape) {
    absl::StatusOr<Tensor> tensor = Tensor::Create(DataTypeOf<T>(), shape);
    if (!tensor.ok()) {
      return tensor.status();
    }
    TypedTensor result;
    result.elements_ = tensor->as<T>();
    result.view_ = {result.elements_.data(), shape};
    result.owner_ = *std::move(tensor);
    return result;
  }

  // It has no elements, and nor has one that is moved from.
  TypedTensor() = default;
  TypedTensor(TypedTensor&& other) noexcept { *this = std::move(other); }
  TypedTensor& operator=(TypedTensor&& other) noexcept {
    owner_ = std::exchange(other.owner_, {});
    elements_ = std::exchange(other.elements_, {});
    view_ = std::exchange(other.view_, {});
    return *this;
  }

  TensorView<T, kRank> view() { return view_; }
  TensorView<const T, kRank> view() const { return view_; }
  std::span<T> elements() { return elements_; }
  std::span<const T> elements() const { return elements_; }
  T* data() { return view_.data(); }
  const T* data() const { return view_.data(); }
  const Extents& shape() const { return view_.shape(); }

  T& operator()(std::integral auto... index) { return view_(index...); }
  const T& operator()(std::integral auto... index) const {
    return view_(index...);
  }

  // Its shape and strides point into this tensor.
  DLTensor ToDlpack() const { return view_.ToDlpack(); }

 private:
  Tensor owner_;
  std::span<T> elements_;
  TensorView<T, kRank> view_;
};

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_TYPED_TENSOR_H_
