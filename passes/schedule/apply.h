// Applies a schedule's directives, in order, to a kernel's loop tree.

#ifndef HEDDLE_PASSES_SCHEDULE_APPLY_H_
#define HEDDLE_PASSES_SCHEDULE_APPLY_H_

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/schedule/build.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// `directives` hold no `specialize` or `auto`. The funcs of the result are not
// placed yet. A refusal for a dependence suggests a legal neighbour, if it can
// find one.
absl::StatusOr<std::unique_ptr<LoopTree>> ApplyDirectives(
    const Subject& subject, std::span<const Directive> directives);

// Whether they apply. If not, the tree is of no more use.
bool TryDirectives(LoopTree& tree, std::span<const Directive> directives);

// The tree after directives that have applied before.
std::unique_ptr<LoopTree> Replay(const Subject& subject,
                                 std::span<const Directive> accepted);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_APPLY_H_
