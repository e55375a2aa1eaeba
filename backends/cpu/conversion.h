// Conversions between value types, and between registers and memory. They need
// no help from the compiler's support library.

#ifndef HEDDLE_BACKENDS_CPU_CONVERSION_H_
#define HEDDLE_BACKENDS_CPU_CONVERSION_H_

#include "heddle/backends/cpu/builder.h"
#include "heddle/ir/type.h"

namespace heddle::cpu {

// The language's cast.
Value* Convert(Builder& b, Value* value, Scalar from, Scalar to);

// Rounds an f32 or f64 once, to f16 or bf16.
Value* RoundToHalf(Builder& b, Value* value, Scalar half);

// `sum + error` is exact, and `sum` is the nearest float to it. Gives instead
// the neighbour that is odd, if inexact, which can be rounded again to a much
// narrower type with no harm.
Value* RoundToOdd(Builder& b, Value* sum, Value* error);

// Between Builder::RegisterType and Builder::MemoryType.
Value* ToMemory(Builder& b, Value* value, Scalar scalar);
Value* FromMemory(Builder& b, Value* stored, Scalar scalar);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_CONVERSION_H_
