// The elements that a stage reads and writes, itself and through funcs.

#ifndef HEDDLE_PASSES_SCHEDULE_ACCESSES_H_
#define HEDDLE_PASSES_SCHEDULE_ACCESSES_H_

#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// An over-approximation: it holds every element that is really accessed.
// Variables that the stage does not bind may have any value.
struct Access {
  Stage* stage = nullptr;
  Expr symbol;
  std::vector<Expr> indices;  // In the stage's indices.
  Expr condition;
  Location location;
  bool writes = false;
  // For a write that also reads: how it combines. kSub counts as kAdd.
  std::optional<Op> combine;
  Type type = Scalar::kBool;
  // In a stage with a reduction: whether it belongs to the finish, not a step.
  bool in_finish = false;
};

class AccessFinder {
 public:
  // Finds the accesses to the symbols that `wanted` picks, and looks through
  // the other funcs. With `via`, finds only what is read by way of that func.
  AccessFinder(const LoopTree& tree, std::function<bool(Expr)> wanted,
               const Producer* via = nullptr)
      : tree_(tree), wanted_(std::move(wanted)), via_(via) {}

  std::vector<Access> Of(Stage& stage);

 private:
  void AddReads(Expr root, Expr condition, bool passed_via,
                std::vector<Access>& found);
  // What using one point of `producer` reads, in terms of its indices.
  const std::vector<Access>& Summary(const Producer& producer, bool passed_via);

  const LoopTree& tree_;
  std::function<bool(Expr)> wanted_;
  const Producer* via_;
  std::deque<std::vector<Access>> lists_;
  absl::flat_hash_map<std::pair<const Producer*, bool>,
                      const std::vector<Access>*>
      summaries_;
};

// Whether `stage` reads, itself or through funcs, something that it writes. A
// combining assignment's use of the old value does not count.
bool ReadsOwnTarget(const LoopTree& tree, const Stage& stage);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_ACCESSES_H_
