// Turns a kernel and a schedule into the loop IR, or refuses the schedule.

#ifndef HEDDLE_PASSES_LOWER_LOWER_H_
#define HEDDLE_PASSES_LOWER_LOWER_H_

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/autoschedule/options.h"

namespace heddle {

struct LowerOptions {
  // Keeps the order of float reductions, and every rounding.
  bool strict = false;
  // Bound loops keep their axes, and `shared` storage its name.
  bool for_grid = false;
  // For `auto()`. `for_grid` stands in for its machine's `has_grid`.
  autoschedule::Options automatic;
};

// Every fault of the user's is found here: later passes cannot fail. The result
// has a context of its own, and accesses buffers.
absl::StatusOr<Function> Lower(const Kernel& kernel, const Schedule& schedule,
                               const LowerOptions& options = {});

// The schedule that Lower applies: it has directives in place of `auto()`.
absl::StatusOr<Schedule> CompleteSchedule(const Kernel& kernel,
                                          const Schedule& schedule,
                                          const LowerOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOWER_LOWER_H_
