// Moves that change the shape of a nest.

#ifndef HEDDLE_PASSES_SCHEDULE_RESTRUCTURE_H_
#define HEDDLE_PASSES_SCHEDULE_RESTRUCTURE_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// Gives `node` the loops from `top` inward to itself. What stood before and
// after it gets copies of them. Each part computes the lets that it needs, and
// a temp that two parts use moves out, with a copy for each iteration.
//
//   for i { let v; A(v); B(v); C }   =>   for i { let v; A(v) }
//                                         for i { let v; B(v) }
//                                         for i { C }
//
// With `perfect`, only passenger lets stay beside the loops, so that Permute
// can take them. Refuses if the parts depend on each other in the wrong order.
absl::Status Isolate(Editor& editor, Loop* top, Node* node, bool perfect);

// Puts the isolated loops of `band`, outermost first, in a new order. `order`
// may leave out loops that nothing uses any more. A let goes just inside the
// last loop that it needs. This checks nothing.
void Permute(std::span<Loop* const> band, std::span<Loop* const> order);

// Removes the passenger lets round `stage` that nothing uses.
void DropUnusedLets(const LoopTree& tree, Stage& stage);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_RESTRUCTURE_H_
