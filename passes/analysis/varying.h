// Which expressions vary, given the intervals of their leaves. It remembers.

#ifndef HEDDLE_PASSES_ANALYSIS_VARYING_H_
#define HEDDLE_PASSES_ANALYSIS_VARYING_H_

#include <optional>
#include <utility>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/interval.h"

namespace heddle {

class Varying {
 public:
  explicit Varying(LeafIntervals scope) : scope_(std::move(scope)) {}

  static bool IsLeaf(Expr e);

  // What the scope says of a leaf.
  std::optional<Interval> IntervalOf(Expr leaf);
  bool Varies(Expr e);
  // `e` with the definitions substituted.
  Expr Expand(Expr e);

 private:
  LeafIntervals scope_;
  ExprMap<std::optional<Interval>> intervals_;
  ExprMap<bool> varies_;
  ExprMap<Expr> expanded_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_VARYING_H_
