// The language's operations on scalars and vectors.

#ifndef HEDDLE_BACKENDS_CPU_ARITHMETIC_H_
#define HEDDLE_BACKENDS_CPU_ARITHMETIC_H_

#include <span>

#include "heddle/backends/cpu/builder.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle::cpu {

struct Input {
  Value* value = nullptr;
  ValueRange range;  // For integers: holds the lanes that matter.
};

// Any operation from Op::kAdd to Op::kFma but kSelect, on inputs of `scalar`.
Value* Apply(Builder& b, Op op, Scalar scalar, std::span<const Input> inputs);

// A binary operation on inputs of which nothing is known.
Value* Combine(Builder& b, Op op, Scalar scalar, Value* x, Value* y);

// Combines a vector's lanes, in a tree.
Value* Fold(Builder& b, Op op, Scalar scalar, Value* vector);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ARITHMETIC_H_
