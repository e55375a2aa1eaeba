// What a user might have meant by a directive that a dependence forbids.

#ifndef HEDDLE_PASSES_SCHEDULE_NEIGHBOURS_H_
#define HEDDLE_PASSES_SCHEDULE_NEIGHBOURS_H_

#include <string>
#include <vector>

#include "heddle/ir/schedule.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

struct Neighbour {
  // The reason, and the directives as source text.
  std::string ToString() const;

  std::string reason;
  std::vector<Directive> directives;  // In place of the refused one.
};

// The nearest first. They may be illegal too. `tree` is as it was before
// `refused`.
std::vector<Neighbour> NeighboursOf(const LoopTree& tree,
                                    const Directive& refused);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_NEIGHBOURS_H_
