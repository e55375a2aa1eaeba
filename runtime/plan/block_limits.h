// An artifact may have been compiled for a larger device than the one that
// loads it.

#ifndef HEDDLE_RUNTIME_PLAN_BLOCK_LIMITS_H_
#define HEDDLE_RUNTIME_PLAN_BLOCK_LIMITS_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::plan {

struct BlockLimits {
  int64_t threads = 0;
  std::array<int64_t, 3> threads_along = {};
  int64_t shared_bytes = 0;
};

// `device` stands in the message, as in "the GPU `A100`".
absl::Status CheckFits(const Kernel& kernel, const BlockLimits& limits,
                       std::string_view device);

// Adds the launch's kernel and sizes to the message of a failure.
absl::Status DescribeLaunch(const absl::Status& status, const Kernel& kernel,
                            const std::array<int64_t, 3>& blocks);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_BLOCK_LIMITS_H_
