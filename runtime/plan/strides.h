// Tensors of any strides, as bytes. They have passed heddle_check.

#ifndef HEDDLE_RUNTIME_PLAN_STRIDES_H_
#define HEDDLE_RUNTIME_PLAN_STRIDES_H_

#include <cstddef>
#include <cstdint>

#include "dlpack/dlpack.h"

namespace heddle::plan {

// The bytes from a tensor's lowest element to the end of its highest.
struct Span {
  int64_t below = 0;  // How many of them come before its first element.
  int64_t bytes = 0;
};
Span SpanOf(const DLTensor& tensor);

// The bytes of a dense copy, or INT64_MAX if that overflows.
int64_t DenseBytes(const DLTensor& tensor);

// Copy between a tensor whose first element is at `origin`, and dense memory.
void Pack(const DLTensor& tensor, const std::byte* origin, std::byte* dense);
void Unpack(const DLTensor& tensor, std::byte* origin, const std::byte* dense);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_STRIDES_H_
