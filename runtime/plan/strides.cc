#include "heddle/runtime/plan/strides.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "heddle/runtime/core/core.h"

namespace heddle::plan {
namespace {

// In bytes. The stride of a dimension with one element may be anything.
int64_t StepOf(const DLTensor& tensor, int d) {
  return tensor.shape[d] == 1
             ? 0
             : heddle_tensor_stride(&tensor, d) * (tensor.dtype.bits / 8);
}

// Calls `copy(offset, bytes)` on runs of elements, in row-major order. With a
// constant for `bytes`, a copy is one move.
template <typename Copy>
void ForEachRun(const DLTensor& tensor, int d, int64_t offset, Copy& copy) {
  const int64_t bytes = tensor.dtype.bits / 8;
  if (d == tensor.ndim) {
    copy(offset, bytes);
    return;
  }
  const int64_t count = tensor.shape[d];
  const int64_t step = StepOf(tensor, d);
  const auto each = [&](auto visit) {
    for (int64_t i = 0; i < count; ++i) {
      visit(offset + i * step);
    }
  };
  if (d + 1 < tensor.ndim) {
    each([&](int64_t at) { ForEachRun(tensor, d + 1, at, copy); });
  } else if (step == bytes) {
    copy(offset, count * bytes);
  } else if (bytes == 1) {
    each([&](int64_t at) { copy(at, 1); });
  } else if (bytes == 2) {
    each([&](int64_t at) { copy(at, 2); });
  } else if (bytes == 4) {
    each([&](int64_t at) { copy(at, 4); });
  } else {
    each([&](int64_t at) { copy(at, 8); });
  }
}

}  // namespace

Span SpanOf(const DLTensor& tensor) {
  if (std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0) {
    return {};
  }
  Span span = {.bytes = tensor.dtype.bits / 8};
  for (int d = 0; d < tensor.ndim; ++d) {
    const int64_t reach = StepOf(tensor, d) * (tensor.shape[d] - 1);
    span.below += std::max<int64_t>(-reach, 0);
    span.bytes += std::abs(reach);
  }
  return span;
}

int64_t DenseBytes(const DLTensor& tensor) {
  int64_t bytes = tensor.dtype.bits / 8;
  for (int d = 0; d < tensor.ndim; ++d) {
    if (__builtin_mul_overflow(bytes, tensor.shape[d], &bytes)) {
      bytes = INT64_MAX;
    }
  }
  return bytes;
}

void Pack(const DLTensor& tensor, const std::byte* origin, std::byte* dense) {
  auto copy = [&](int64_t offset, int64_t bytes) {
    std::memcpy(dense, origin + offset, bytes);
    dense += bytes;
  };
  ForEachRun(tensor, 0, 0, copy);
}

void Unpack(const DLTensor& tensor, std::byte* origin, const std::byte* dense) {
  auto copy = [&](int64_t offset, int64_t bytes) {
    std::memcpy(origin + offset, dense, bytes);
    dense += bytes;
  };
  ForEachRun(tensor, 0, 0, copy);
}

}  // namespace heddle::plan
