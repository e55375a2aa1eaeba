#include "heddle/runtime/tensor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"

namespace heddle {
namespace {

constexpr size_t kAlignment = 64;

int64_t ElementBytes(DLDataType dtype) {
  return (int64_t{dtype.bits} * dtype.lanes + 7) / 8;
}

std::string ShapeText(std::span<const int64_t> shape) {
  std::string text;
  for (int64_t extent : shape) {
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  }
  return "[" + text + "]";
}

}  // namespace

std::vector<int64_t> DenseStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  // Unsigned, since the extents of an empty array may multiply to anything.
  uint64_t stride = 1;
  for (size_t d = shape.size(); d-- > 0; stride *= shape[d]) {
    strides[d] = static_cast<int64_t>(stride);
  }
  return strides;
}

Tensor::State::~State() { std::free(allocation); }

absl::StatusOr<Tensor> Tensor::Create(DLDataType dtype,
                                      std::span<const int64_t> shape) {
  const bool empty = std::ranges::find(shape, 0) != shape.end();
  int64_t bytes = empty ? 0 : ElementBytes(dtype);
  bool overflows = false;
  for (int64_t extent : shape) {
    if (extent < 0) {
      return absl::InvalidArgumentError(
          "error: an array cannot have the shape " + ShapeText(shape));
    }
    overflows |= __builtin_mul_overflow(bytes, extent, &bytes);
  }

  Tensor result;
  result.state_ = std::make_unique<State>();
  State& state = *result.state_;
  // calloc gets fresh pages for a large array, and need not touch them.
  size_t space = static_cast<size_t>(bytes) + kAlignment;
  state.allocation = overflows ? nullptr : std::calloc(space, 1);
  if (state.allocation == nullptr) {
    return absl::InvalidArgumentError(
        "error: not enough memory for an array of shape " + ShapeText(shape));
  }
  void* data = state.allocation;
  std::align(kAlignment, static_cast<size_t>(bytes), data, space);
  state.shape.assign(shape.begin(), shape.end());
  state.strides = DenseStrides(shape);
  state.tensor = {.data = data,
                  .device = {kDLCPU, 0},
                  .ndim = static_cast<int32_t>(shape.size()),
                  .dtype = dtype,
                  .shape = state.shape.data(),
                  .strides = state.strides.data()};
  return result;
}

int64_t Tensor::size() const {
  // Unsigned, since the extents of an empty array may multiply to anything.
  uint64_t count = 1;
  for (int64_t extent : shape()) {
    count *= static_cast<uint64_t>(extent);
  }
  return static_cast<int64_t>(count);
}

std::span<std::byte> Tensor::bytes() const {
  return {static_cast<std::byte*>(get()->data),
          static_cast<size_t>(size() * ElementBytes(dtype()))};
}

}  // namespace heddle
