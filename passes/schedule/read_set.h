// The elements that a stage reads while some of its loops stand still, as a
// condition that can be tested at run time.

#ifndef HEDDLE_PASSES_SCHEDULE_READ_SET_H_
#define HEDDLE_PASSES_SCHEDULE_READ_SET_H_

#include <span>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// Where the condition will be tested.
struct Viewpoint {
  std::vector<const Loop*> loops;  // Those that stand still.
  const Loop* inside = nullptr;    // The lets ahead of this loop are known.
};

struct ReadSet {
  Expr condition;  // Holds for every element that is read.
  // Whether it admits no more than the dependence test has to, for the loops
  // from `inside` outward.
  bool is_tight = false;
};

// `reads` are one stage's, of one array or func. The condition is on `element`.
ReadSet DescribeReads(const LoopTree& tree, std::span<const Access> reads,
                      const Viewpoint& viewpoint,
                      std::span<const Expr> element);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_READ_SET_H_
