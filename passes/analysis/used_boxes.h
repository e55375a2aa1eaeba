// Intervals around the points of each func that are used, and some points that
// surely are. Cheap, and enough for most accesses; used_points.h has the rest.

#ifndef HEDDLE_PASSES_ANALYSIS_USED_BOXES_H_
#define HEDDLE_PASSES_ANALYSIS_USED_BOXES_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/accesses.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

class UsedBoxes {
 public:
  // Two values of a coordinate, or no expressions.
  struct Extremes {
    Expr low;
    Expr high;
  };

  // Wherever the fixed condition `when` holds the stage is used, and in each
  // dimension some used point has each of the extremes.
  struct Witness {
    Expr when;  // No expression if there is no witness.
    std::vector<Extremes> extremes;
  };

  UsedBoxes(Context& context, Accesses& accesses, Simplifier& simplifier);

  // Whether intervals show that 0 <= index < extent wherever `access` runs.
  bool Proves(size_t stage, const Accesses::Access& access, Expr index,
              Expr extent);

  // Holds of the stage's indices and the sizes wherever the stage is used.
  Expr Encloses(size_t stage) const;

  const Witness& WitnessOf(size_t stage);

 private:
  struct Box {
    bool used = false;
    std::vector<Interval> intervals;
    std::vector<Expr> facts;  // Fixed conditions.
  };

  std::optional<Interval> IntervalOf(Expr leaf);
  std::vector<Expr> FactsAt(size_t stage, Expr guard);
  void Include(const Box& more, Box& box);
  void FindWitnesses();
  Witness WitnessOfCall(size_t stage, const Accesses::Access& call);
  void Include(const Witness& more, Witness& witness);

  Context& context_;
  Accesses& accesses_;
  Simplifier& simplifier_;
  Bounds bounds_;
  ExprMap<Interval> index_intervals_;
  std::vector<Box> boxes_;
  std::vector<Witness> witnesses_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_USED_BOXES_H_
