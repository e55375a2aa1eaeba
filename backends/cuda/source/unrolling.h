// Chooses the loops to unroll so that private arrays can be registers, which
// they are only if every index is a constant.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_UNROLLING_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_UNROLLING_H_

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::cuda {

// The most iterations that `loop` has, if it starts at a constant, is short,
// and indexes one of `arrays` by its variable. Otherwise 0.
int64_t CopiesToUnroll(const For& loop,
                       const absl::flat_hash_set<Expr>& arrays);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_UNROLLING_H_
