// Ends a schedule: inlines the funcs that get no storage, and hangs the nest of
// each other func in the loop that computes it, just ahead of its first use.

#ifndef HEDDLE_PASSES_SCHEDULE_PLACEMENT_H_
#define HEDDLE_PASSES_SCHEDULE_PLACEMENT_H_

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/location.h"
#include "heddle/passes/schedule/loop_tree.h"
#include "heddle/passes/schedule/read_masks.h"

namespace heddle::sched {

struct StoredFunc {
  Producer* producer = nullptr;
  std::vector<Stage*> users;  // But for its own stages.
  // Its computation begins with `computed`. Its storage lasts from `first` to
  // `last`, which are siblings: `first` is `computed`, or a loop round that.
  Node* computed = nullptr;
  Node* first = nullptr;
  Node* last = nullptr;
  // Whether values from earlier iterations are still right.
  bool may_slide = false;
  // Whether nothing asked for its storage, so that it can be inlined instead.
  bool optional = false;
};

struct Placement {
  std::vector<StoredFunc> funcs;  // Each before those that it reads.
  // Whether a func is read while it is still being computed, so that a read
  // that is not needed may find anything.
  bool reads_unfinished = false;
  ReadMasks read_masks;
};

struct PlacementOptions {
  bool stores_all = false;
  std::set<int> unbounded;  // The ids of optional funcs to inline.
  Location location;        // The schedule's.
};

absl::StatusOr<Placement> PlaceFuncs(LoopTree& tree,
                                     const PlacementOptions& options);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_PLACEMENT_H_
