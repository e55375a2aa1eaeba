// Moves lanes between vectors.

#ifndef HEDDLE_BACKENDS_CPU_PERMUTE_H_
#define HEDDLE_BACKENDS_CPU_PERMUTE_H_

#include <vector>

#include "heddle/backends/cpu/builder.h"

namespace heddle::cpu {

using Values = std::vector<Value*>;

// The lanes `first`, `first + stride`, ...; a scalar if `count` is 1.
Value* Slice(Builder& b, Value* vector, int first, int count, int stride = 1);

// The lanes of each in turn. None is longer than the one before it.
Value* Concatenate(Builder& b, llvm::ArrayRef<Value*> vectors);

// The first lane of each, then the second of each, and so on.
Value* Interleave(Builder& b, llvm::ArrayRef<Value*> vectors);
Values Deinterleave(Builder& b, Value* vector, int count);

// Deinterleaves what the vectors hold in each run of `block` lanes, taken in
// turn. Their number is a power of two. With blocks of 16 bytes, every
// processor has an instruction for each step.
Values DeinterleaveBlocks(Builder& b, Values vectors, int block);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_PERMUTE_H_
