// Finds the reduction that `rfactor` is to pull apart.

#ifndef HEDDLE_PASSES_SCHEDULE_FACTORING_H_
#define HEDDLE_PASSES_SCHEDULE_FACTORING_H_

#include <vector>

#include "absl/status/statusor.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

struct Factoring {
  // Whether `e` changes along the reduction. Its lets must be written out.
  bool Folds(Expr e) const;

  Reducer reducer = Reducer::kSum;
  std::vector<Index> kept;    // They become the func's dimensions.
  std::vector<Index> folded;  // The reduction is over these.
  std::vector<Loop*> loops;   // Those of `folded`, outermost first.
  // The target's dimensions whose subscripts change along the reduction, as a
  // histogram's does.
  std::vector<int> scattered;
};

// A reduction has its own indices. In `t[...] += e` they are those that do not
// pick the element, as far out as the stage can have their loops to itself, and
// it is given them. `loop` must be among them.
absl::StatusOr<Factoring> FindFactoring(Editor& editor, Stage& stage,
                                        Loop* loop);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_FACTORING_H_
