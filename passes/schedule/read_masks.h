// Keeps reads whose values nobody uses from racing with other threads' writes.
//
// The dependence test speaks only for the reads that count. More are made: a
// stored func computes a whole box, both arms of a select are evaluated, and a
// let runs outside its points. Where a concurrent loop around such a read also
// writes what it reads, the read is masked to the elements that do count.
//
//   parallel i { w[i - 1 .. i + 1] = b[..]     w[e] = b[e if e == i - 1 ||
//                b[i] = w[i - 1] + w[i + 1] }                e == i + 1]

#ifndef HEDDLE_PASSES_SCHEDULE_READ_MASKS_H_
#define HEDDLE_PASSES_SCHEDULE_READ_MASKS_H_

#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

struct StoredFunc;

struct ReadMask {
  std::vector<Expr> element;  // A variable for each subscript.
  // In those, and in what the stage can see. It reads only constant arrays.
  Expr condition;
};

// By the stage that reads, and the array or func that it reads.
using ReadMasks = absl::flat_hash_map<std::pair<const Stage*, Expr>, ReadMask>;

// `funcs` are placed in `tree`, each before those that it reads. Where the
// elements that count cannot be told from those that other threads write, there
// is no mask: such a race cannot change the answer.
ReadMasks FindReadMasks(const LoopTree& tree,
                        std::span<const StoredFunc> funcs);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_READ_MASKS_H_
