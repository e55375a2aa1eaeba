// One question for isl: can an iteration of one access and an iteration of
// another that is written later touch the same element?

#ifndef HEDDLE_PASSES_SCHEDULE_ITERATION_PAIR_H_
#define HEDDLE_PASSES_SCHEDULE_ITERATION_PAIR_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/ir/sets/solver.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

class IterationPair {
 public:
  // Both are in one iteration of the `shared` loops. They use the same
  // variables for those, so that what is not affine in them is still known to
  // be equal.
  IterationPair(const LoopTree& tree, const Access& first, const Access& second,
                std::span<Loop* const> shared);

  // The value of `e` in either iteration.
  Expr InFirst(Expr e) { return In(first_, e); }
  Expr InSecond(Expr e) { return In(second_, e); }

  void Require(Expr condition) { conditions_.push_back(condition); }

  // None only if there is proof of none.
  std::optional<Conflict> Solve(Solver& solver);

 private:
  struct Side {
    const Access& access;
    std::vector<Index> indices;  // Those that the access runs over.
    ExprMap<Expr> memo;
  };

  Expr In(Side& side, Expr e);
  bool IsShared(Expr var) const;
  void RequireRuns(Side& side);
  // Also tells isl what the two have in common where their indices are equal.
  Expr WrittenOrder();
  void RelateFusions();
  // Tells isl how `x * w` grows with x, which is what a flat index needs.
  void RelateProducts(std::span<const Expr> subscripts);
  Conflict Describe(const Solution& solution) const;

  const LoopTree& tree_;
  std::span<Loop* const> shared_;
  Side first_;
  Side second_;
  std::vector<Expr> conditions_;
};

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_ITERATION_PAIR_H_
