// Loops whose iterations a thread-value layout deals out, as `tensorize` and
// `copy_with` ask. They stay plain loops, unless the target has a grid:
//
//   for m in 0..16, n in 0..8   =>   for lane in 0..32 on thread.x
//                                      unrolled v in 0..2, vector p in 0..2
//                                        m = lane / 4 + 8 * v
//                                        n = 2 * (lane % 4) + p

#ifndef HEDDLE_PASSES_SCHEDULE_TILES_H_
#define HEDDLE_PASSES_SCHEDULE_TILES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"
#include "heddle/ir/layout/value.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// How many instructions the loops that repeat one may be unrolled into.
inline constexpr int64_t kMaxRepeats = 256;

struct Tile {
  Stage* stage = nullptr;
  // The innermost of the stage's loops: one for each dimension of the layout's
  // tile, and then that of a product's terms.
  std::vector<Loop*> loops;
  // The loops that repeat it, outermost first.
  std::vector<Loop*> repeats;

  // Gives each element of `shape` once.
  layout::Layout thread_values;
  std::vector<int64_t> shape;
  int64_t lanes = 1;  // How many of a thread's values go in one access.
  std::string axis;   // Of the threads.
  std::string atom;   // A product's instruction.
  Location location;
};

// The directive's last argument, as an expression of the layout algebra.
absl::StatusOr<layout::Value> ReadAtom(const Editor& editor);

// Refuses unless `loops`, which are innermost, hold only `stage` and are plain.
absl::Status CheckUntouched(const Editor& editor, const Stage& stage,
                            std::span<Loop* const> loops);

// Splits each of `loops` by its factor, which gives `tile` its loops. Those at
// the positions `order` come to repeat it. No later directive may change it.
absl::Status CutTile(Editor& editor, std::span<Loop* const> loops,
                     std::span<const int64_t> factors,
                     std::span<const int> order, Tile tile);

// When the schedule ends: refuses if a directive has broken up a tile.
absl::Status CheckTiles(const LoopTree& tree);

// For a target with a grid.
void DealOutTiles(LoopTree& tree);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_TILES_H_
