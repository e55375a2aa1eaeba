// Where this process spends its processor time, from a timer's interrupts. The
// code that runs is not changed, so fused and vectorized stages cost what they
// always do.

#ifndef HEDDLE_TOOLS_PROFILE_SAMPLER_H_
#define HEDDLE_TOOLS_PROFILE_SAMPLER_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle::profile {

// Repeats `work` for about a second, and gives the address that a thread was at
// for each tick. It takes over SIGPROF, so only one thread may call it at once.
absl::StatusOr<std::vector<uintptr_t>> Sample(
    absl::FunctionRef<absl::Status()> work);

}  // namespace heddle::profile

#endif  // HEDDLE_TOOLS_PROFILE_SAMPLER_H_
