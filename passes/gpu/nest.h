// A loop nest on its way to being a kernel. launch.cc lists the steps.

#ifndef HEDDLE_PASSES_GPU_NEST_H_
#define HEDDLE_PASSES_GPU_NEST_H_

#include <array>
#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// A set of axes: bit 0 is x.
using Axes = unsigned;
inline constexpr Axes kAllAxes = 7;

inline bool Has(Axes axes, int axis) { return (axes >> axis & 1) != 0; }
inline Axes Without(Axes axes, int axis) { return axes & ~(1U << axis); }

// An axis of threads is *free* where no loop around is on it. Given those that
// are free at `stmt`, those that are in its blocks.
Axes FreeInside(const Stmt& stmt, Axes free);

// A variable is *fixed* if the nest does not bind it.
struct Nest {
  // The axes along which a block has several threads.
  Axes thread_axes() const;
  // How many threads lie along `axes`, and the number of this one among them.
  int64_t Count(Axes axes) const;
  Expr Rank(Axes axes) const;

  // What the address of a shared buffer of that size is a multiple of.
  int64_t AlignmentFor(int64_t bytes) const;

  // Loops that run `inside` on all threads along `axes`, or on the first.
  Stmt OnAll(Axes axes, Block inside) const;
  Stmt OnFirst(Axes axes, Block inside) const;

  std::shared_ptr<Context> context;
  Limits limits;
  bool strict = false;

  // A parallel loop with no axis runs in order, but carries no dependence.
  Block body;

  // The grid's extents, in fixed variables, and this block's place in it. An
  // axis that no loop took has neither.
  std::array<Expr, 3> blocks;
  std::array<Expr, 3> block;

  std::array<int64_t, 3> threads = {1, 1, 1};
  std::array<Expr, 3> thread;

  // The buffers that the schedule put in shared memory. The others that are
  // marked kShared only have to be where the whole block can reach them.
  absl::flat_hash_set<Expr> must_be_shared;
};

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_NEST_H_
