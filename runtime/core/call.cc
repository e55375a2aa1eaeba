// The small services of a call: failing it, and reading its tensors.

#include <cstdint>

#include "heddle/runtime/core/core.h"
#include "heddle/runtime/core/failure_writer.h"

[[gnu::weak]] void heddle_fail(HeddleCall* call, const char* location,
                               const char* message, const int64_t* values,
                               int64_t count) {
  heddle::core::FailureWriter writer(call, location);
  for (int64_t used = 0; *message != '\0'; ++message) {
    if (message[0] == '{' && message[1] == '}' && used < count) {
      writer.Number(values[used++]);
      ++message;
    } else {
      writer.Character(*message);
    }
  }
}

[[gnu::weak]] int64_t heddle_tensor_stride(const DLTensor* tensor,
                                           int64_t dimension) {
  if (tensor->strides != nullptr) {
    return tensor->strides[dimension];
  }
  // Unsigned, since the extents of an empty array may multiply to anything.
  uint64_t stride = 1;
  for (int64_t inner = dimension + 1; inner < tensor->ndim; ++inner) {
    stride *= static_cast<uint64_t>(tensor->shape[inner]);
  }
  return static_cast<int64_t>(stride);
}
