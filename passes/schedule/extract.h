// The steps of moving a stage's work into a new func, which `cache_write` and
// `rfactor` share.

#ifndef HEDDLE_PASSES_SCHEDULE_EXTRACT_H_
#define HEDDLE_PASSES_SCHEDULE_EXTRACT_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// Replaces the lets that a func cannot see by their values.
class LetInliner {
 public:
  explicit LetInliner(const LoopTree& tree) : tree_(tree) {}

  Expr operator()(Expr root);

  // Refuses if one of those lets would have another value where it is used.
  absl::Status Check(const Editor& editor) const;

 private:
  const LoopTree& tree_;
  ExprMap<Expr> memo_;
  const Stage* unstable_ = nullptr;
};

// Takes `loops` from around the stage, with the lets that it no longer uses.
void RemoveLoops(const LoopTree& tree, Stage& stage,
                 std::span<Loop* const> loops);

// A new func may not read the func that it is taken from, or a temp whose
// subscripts name the stage's loops.
absl::Status CheckMovable(const Editor& editor, const Stage& stage, Expr value);

// `condition` may be absent.
Expr Conjunction(Context& context, std::span<const Expr> guards,
                 Expr condition);

// The directive's result: a func that has `values`, with variables of its own
// in place of `indices`.
Func NewFunc(const Editor& editor, std::span<const Expr> indices,
             std::span<const Expr> values);

// Adds and names it. Returns a call of each of its symbols at `indices`.
absl::StatusOr<std::vector<Expr>> AddResult(Editor& editor, Func func,
                                            std::span<const Expr> indices);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_EXTRACT_H_
