// The text of the instructions for tensor memory, as functions that a kernel
// calls. Each has the waits and fences that it needs.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_TCGEN05_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_TCGEN05_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/ir/type.h"

namespace heddle::cuda {

inline int ColumnsOf(Scalar element) {
  return Type(element).bytes() > 4 ? 2 : 1;
}

// All of a block's threads call these two. The first is an expression, for the
// address of the first column. `columns` is a power of two from 32 to 512.
std::string AllocateColumns(KernelText& text, int64_t columns);
void WriteFreeColumns(KernelText& text, std::string_view address,
                      int64_t columns);

enum class Direction : uint8_t { kLoad, kStore };

// Moves the elements of `type` between the private `array` and the columns from
// `address` on, in as few instructions as can.
void WriteColumnMove(KernelText& text, Direction direction, Type type,
                     std::string_view array, std::string_view address);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_TCGEN05_H_
