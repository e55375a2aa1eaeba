// Replaces the calls of funcs that have no storage by the funcs' values.

#ifndef HEDDLE_PASSES_SCHEDULE_INLINER_H_
#define HEDDLE_PASSES_SCHEDULE_INLINER_H_

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "heddle/ir/location.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// Equal calls are expanded once. Refuses a stage that would still grow too
// large: at an `inline` directive if one is to blame, else at `schedule`.
absl::Status InlineFuncs(const LoopTree& tree, std::span<Stage* const> stages,
                         absl::FunctionRef<bool(const Producer&)> is_inlined,
                         const Location& schedule);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_INLINER_H_
