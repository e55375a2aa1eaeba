// What this machine can do at best, measured by two small kernels on all of
// Heddle's threads.

#ifndef HEDDLE_TOOLS_PROFILE_MACHINE_LIMITS_H_
#define HEDDLE_TOOLS_PROFILE_MACHINE_LIMITS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace heddle::profile {

// Of f32 multiplies and adds, in registers.
absl::StatusOr<double> PeakOperationsPerSecond(const std::string& target,
                                               int threads);

// Of a copy that reads and writes `bytes` in all, and so uses the caches that a
// kernel on as much data does.
absl::StatusOr<double> CopyBytesPerSecond(const std::string& target,
                                          int64_t bytes);

}  // namespace heddle::profile

#endif  // HEDDLE_TOOLS_PROFILE_MACHINE_LIMITS_H_
