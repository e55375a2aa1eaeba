// Finds the pattern in the addresses of a vector's lanes.

#ifndef HEDDLE_BACKENDS_CPU_ADDRESS_H_
#define HEDDLE_BACKENDS_CPU_ADDRESS_H_

#include <cstdint>

#include "heddle/backends/cpu/frame.h"
#include "heddle/ir/expr.h"

namespace heddle::cpu {

// Lane i is at `base + offsets[i]`, in elements, or with no offsets at
// `base + i * stride`, where the stride is small.
struct Address {
  Value* base = nullptr;
  Value* offsets = nullptr;
  int stride = 0;
  Value* step = nullptr;  // Set if `offsets[i]` is `i * step`.
};

// `pointer[index]`, for elements of `scalar`.
Address EmitAddress(Frame& frame, Expr pointer, Scalar scalar, Expr index);

// Where one lane is, for elements of that type.
Value* LanePointer(Builder& b, llvm::Type* element, const Address& address,
                   int lane);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ADDRESS_H_
