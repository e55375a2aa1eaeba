// Reads what a block's threads copy together back into a box of an array, which
// the tensor memory accelerator can fetch at the word of one thread.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_BULK_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_BULK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/source/definitions.h"
#include "heddle/backends/cuda/source/entry.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

struct BulkCopy {
  // What one instruction fetches.
  struct Box {
    Expr index;                     // Of its first element, in the buffer.
    std::vector<Expr> coordinates;  // In the array, innermost first.
  };

  Expr buffer;
  Scalar element = Scalar::kF32;
  int64_t bytes = 0;  // Of all the boxes.
  TensorMap map;
  std::vector<Box> boxes;
};

// One for each store in `copies`, or the reason why there is none. The kernel
// gets the parameters that the maps need, from new steps before its launch.
absl::StatusOr<std::vector<BulkCopy>> ReadBulkCopies(
    std::span<const Stmt> copies, const Definitions& definitions,
    gpu::Kernel& kernel, gpu::Program& program);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_BULK_H_
