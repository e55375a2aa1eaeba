// Makes an expression safe to evaluate where its loads are not.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_MASK_LOADS_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_MASK_LOADS_H_

#include "heddle/ir/expr.h"

namespace heddle::cuda {

// `root`, with each load made only where `mask` holds. Both are scalars.
Expr MaskLoads(Expr root, Expr mask);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_MASK_LOADS_H_
