// Numbers for what is symbolic: the likely sizes, and from them the values that
// an index takes. They guide choices, and nothing's correctness rests on them.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_ESTIMATE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_ESTIMATE_H_

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::autoschedule {

// From `min` to `max`, both included. Either may be infinite.
struct Span {
  double extent() const { return max >= min ? max - min + 1 : 1; }
  double middle() const { return std::floor((min + max) / 2); }
  bool is_bounded() const { return std::isfinite(min) && std::isfinite(max); }

  double min = 0;
  double max = 0;
};

Span Hull(Span a, Span b);

using Box = std::vector<Span>;
double Volume(const Box& box);

// The values of the variables in scope.
using Bindings = absl::InlinedVector<std::pair<Expr, Span>, 12>;

class Estimator {
 public:
  Estimator(const sched::LoopTree& tree,
            const std::map<std::string, int64_t>& hints);

  Span Of(Expr e, const Bindings& bindings = {}) const;

  struct Loop {
    Span span;
    double trips = 1;  // On average, where the bounds vary.
  };
  Loop OfLoop(Expr begin, Expr end, Expr step, const Bindings& bindings) const;

  // For the index of a reduction that has no loop of its own.
  void Fix(Expr var, Span span) { fixed_[var] = span; }

  // Whether every size came from a hint, and none from a guess.
  bool is_informed() const { return is_informed_; }

 private:
  class Evaluation;

  const sched::LoopTree& tree_;
  ExprMap<Span> fixed_;
  bool is_informed_ = true;
};

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_ESTIMATE_H_
