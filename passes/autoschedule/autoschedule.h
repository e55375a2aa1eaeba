// The autoscheduler. It writes directives as a user would, and has no other
// powers. docs/auto.md describes its decisions.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_AUTOSCHEDULE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_AUTOSCHEDULE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/autoschedule/options.h"

namespace heddle::autoschedule {

// Placement and constant extents are checked only by lowering, which may refuse
// a proposal. Each of these asks less of it than the one before.
enum class Ambition : uint8_t {
  kFull,
  kCautious,  // Every stored func is at root, and there are no new stages.
  kPlain,     // No loop directives.
  kNone,      // No directives.
};

// Whether it has `auto()`, in a `specialize` or not.
bool HasAuto(const Schedule& schedule);

// `schedule`, with directives for the stages that it leaves alone in place of
// each `auto()`. Fails only for a fault in the kernel or the schedule.
absl::StatusOr<Schedule> Propose(const Kernel& kernel, const Schedule& schedule,
                                 const Options& options, bool strict,
                                 Ambition ambition);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_AUTOSCHEDULE_H_
