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

// `directives` hold no `specialize`. The funcs of the result are not placed
// yet. A refusal for a dependence suggests a legal neighbour, if it can find
// one.
absl::StatusOr<std::unique_ptr<LoopTree>> ApplyDirectives(
    const Subject& subject, std::span<const Directive> directives);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_APPLY_H_
