// What the threads of a warp, or of a warp group, do alike. Instructions that
// such a group carries out as one may stand only where all its threads are.
//
// A group is so many threads in a row, counting along x, then y, then z.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_UNIFORMITY_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_UNIFORMITY_H_

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/cuda/source/definitions.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

// False always means "not proved".
class Uniformity {
 public:
  // The kernel's body must then stay as it is.
  Uniformity(const gpu::Kernel& kernel, int group_size);

  // Takes note of the variables that made-up statements bind.
  void Learn(const Block& block);

  // Whether no group is short of threads.
  bool has_whole_groups() const { return has_whole_groups_; }

  // Whether the threads of a group that evaluate `e` together, in the same
  // iteration of each loop, get one value.
  bool IsUniform(Expr e);

  // Whether a group's threads get to `stmt` all together or not at all, even if
  // a check fails. It is the kernel's own statement, and not a copy.
  bool IsConverged(const Stmt& stmt) const {
    return converged_.contains(&stmt);
  }

 private:
  // A multiple of `step` that is the same throughout a group, plus something
  // from `low` to `high` that need not be.
  struct Spread {
    Int128 step = 1;
    Int128 low = 0;
    Int128 high = 0;
  };

  void NoteThreads(const gpu::Kernel& kernel, int group_size);
  Spread SpreadOf(Expr e);
  Spread SpreadOfVariable(Expr var);
  Spread SpreadOfOperation(Expr e);
  // Returns whether all or none of a group are still there at the end.
  bool Visit(const Block& block, bool is_converged);

  bool has_whole_groups_;
  Definitions definitions_;
  // The parameters, the pointers to shared memory and the place in the grid.
  absl::flat_hash_set<Expr> common_;
  ExprMap<std::vector<Expr>> starts_;  // Of the loops with that variable.
  absl::flat_hash_set<Expr> named_;    // By Lets.
  ExprMap<Spread> spreads_;
  absl::flat_hash_set<const Stmt*> converged_;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_UNIFORMITY_H_
