// The exact extremes of an index that is not affine, such as `y * W + x`.
//
// An index that is monotonic in each loop variable while the others stand still
// has its extremes at corners of a rectangular nest, and those are visited.

#ifndef HEDDLE_PASSES_ANALYSIS_CORNERS_H_
#define HEDDLE_PASSES_ANALYSIS_CORNERS_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/accesses.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

class Corners {
 public:
  // Where `when` holds, the index takes both values. All three are fixed.
  struct Reach {
    Expr when;
    Expr least;
    Expr greatest;
  };

  // A loop's first and last values, which are fixed.
  struct Axis {
    Expr var;
    Expr first;
    Expr last;
  };

  Corners(Context& context, Accesses& accesses, Simplifier& simplifier)
      : context_(context), accesses_(accesses), simplifier_(simplifier) {}

  // Each value of index `d` of `access` is within a reach whose `when` holds.
  // None if that cannot be worked out.
  std::optional<std::vector<Reach>> Of(size_t stage,
                                       const Accesses::Access& access,
                                       size_t d);

 private:
  // Where `when` holds, `point` is used at each combination of the axes.
  struct Nest {
    Expr when;
    std::vector<Axis> axes;
    std::vector<Expr> point;
  };

  // All the uses of a stage.
  struct Uses {
    std::vector<Nest> nests;
    bool is_known = true;
  };

  void FindUses();
  void Include(const Uses& more, Uses& uses);
  // The points that `access`, in `stage`, touches.
  Uses Through(size_t stage, const Accesses::Access& access);
  std::optional<Nest> NestOf(Expr guard);
  std::optional<Reach> ReachOf(const Nest& nest, Expr index);

  Context& context_;
  Accesses& accesses_;
  Simplifier& simplifier_;
  std::vector<Uses> uses_;  // By stage.
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_CORNERS_H_
