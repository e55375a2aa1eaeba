// Vectors whose lanes lie side by side in memory, either way round.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_ROW_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_ROW_H_

#include "heddle/ir/expr.h"

namespace heddle::cuda {

struct Row {
  Expr dense;  // The offsets, from the least up.
  Expr order;  // Where each lane is among those.
};

// A scalar is a row too. For any other vector, both are no expression.
Row RowOf(Expr index);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_ROW_H_
