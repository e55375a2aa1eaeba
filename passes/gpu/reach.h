// How large an extent or a size can get, over a whole launch.

#ifndef HEDDLE_PASSES_GPU_REACH_H_
#define HEDDLE_PASSES_GPU_REACH_H_

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle::gpu {

class Reach {
 public:
  // `nest` is refreshed. Answers stay true while its variables keep their
  // meanings.
  Reach(Context& context, const Block& nest);

  // An upper bound in fixed variables, if there is one.
  Expr Most(Expr e) { return bounds_.Of(e).max; }
  std::optional<int64_t> ConstantMost(Expr e);
  // Whether a constant in the program bounds `e`, as a tile's size does, and
  // not merely a type or the limit on sizes.
  bool IsCapped(Expr e);

  // Makes the factors of each Allocate constant or fixed, and no smaller.
  // Returns false if it cannot, because a size depends on data.
  bool BoundAllocations(Block& nest);

 private:
  bool BoundAllocations(Block& block, Expr reached);
  bool DependsOnData(Expr e) const;

  Context& context_;
  ExprMap<Interval> intervals_;
  absl::flat_hash_set<Expr> from_data_;
  Simplifier simplifier_;
  Bounds bounds_;
};

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_REACH_H_
