// Counts a kernel's work and memory, by running a copy of it that keeps
// tallies.

#ifndef HEDDLE_TOOLS_PROFILE_COUNTS_H_
#define HEDDLE_TOOLS_PROFILE_COUNTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/heddle.h"
#include "heddle/tools/profile/stages.h"

namespace heddle::profile {

struct Counts {
  // Float operations in the lowered loops, masked lanes included. A fused
  // multiply-add is two, and any other function one.
  int64_t operations = 0;
  // The most that the buffers outside registers hold at once, when every
  // thread has its own.
  int64_t peak_bytes = 0;
};

// For each stage, and then for them all. `function` is lowered.
absl::StatusOr<std::vector<Counts>> Count(const Function& function,
                                          const Stages& stages,
                                          std::span<const Argument> arguments,
                                          const CompileOptions& options,
                                          int threads);

}  // namespace heddle::profile

#endif  // HEDDLE_TOOLS_PROFILE_COUNTS_H_
