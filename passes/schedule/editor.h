// What each directive works with: the tree, the dependence test, and the ways
// to refuse. A refusal ends the schedule, so a directive never undoes its
// edits.

#ifndef HEDDLE_PASSES_SCHEDULE_EDITOR_H_
#define HEDDLE_PASSES_SCHEDULE_EDITOR_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// No factor, distance or padding is larger.
inline constexpr int64_t kMaxFactor = int64_t{1} << 30;

class Editor {
 public:
  explicit Editor(LoopTree& tree) : tree_(tree), test_(tree) {}

  void Begin(const Directive& directive);

  LoopTree& tree() const { return tree_; }
  Context& context() const { return tree_.context(); }
  DependenceTest& test() { return test_; }
  const Directive& directive() const { return *directive_; }
  const Term& argument(int i) const { return directive_->arguments[i]; }
  // Whether the refusal was for a dependence, so that a neighbour may be legal.
  bool conflicted() const { return conflicted_; }

  // The stage that the directive is called on. It counts as rescheduled, and
  // its func as stored.
  absl::StatusOr<Stage*> StageToReschedule();
  void MarkRescheduled(Stage& stage);
  // The integer argument `i`, which must be from `least` to kMaxFactor.
  absl::StatusOr<int64_t> Number(int i, int64_t least,
                                 const std::string& what) const;

  // What the directive is trying, as it reads after "cannot".
  void Attempt(std::string action) { action_ = std::move(action); }
  absl::Status Refuse(const std::string& reason,
                      const std::string& help = "") const;
  absl::Status RefuseIf(const std::optional<Conflict>& conflict);

  // Refuses unless the stages' loops all have bounds and keep to the limits,
  // and their reductions can still start and finish.
  absl::Status Validate(std::span<Stage* const> stages) const;

 private:
  LoopTree& tree_;
  DependenceTest test_;
  const Directive* directive_ = nullptr;
  std::string action_;
  bool conflicted_ = false;
};

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_EDITOR_H_
