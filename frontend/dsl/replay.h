// Takes what the C++ DSL has recorded through the checks that text goes
// through.

#ifndef HEDDLE_FRONTEND_DSL_REPLAY_H_
#define HEDDLE_FRONTEND_DSL_REPLAY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "heddle/frontend/dsl/recording.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"

namespace heddle::frontend {

// Every block of `recording` has ended.
absl::StatusOr<Kernel> ReplayKernel(const Recording& recording);
absl::StatusOr<std::vector<Schedule>> ReplaySchedules(
    const Recording& recording);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_DSL_REPLAY_H_
