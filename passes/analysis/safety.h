// Settles, once and before scheduling, how each access is kept in its array.

#ifndef HEDDLE_PASSES_ANALYSIS_SAFETY_H_
#define HEDDLE_PASSES_ANALYSIS_SAFETY_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"

namespace heddle {

struct Safety {
  // On sizes and scalars, to check in order before anything is written: the
  // kernel's assumptions, the sizes of its temps, then its accesses. Each fails
  // only where the reference interpreter fails too.
  std::vector<Assert> conditions;

  // By site: bit d is set if index d must be checked each time it is used. Any
  // other index is in bounds wherever the kernel, as written, uses it.
  std::vector<uint64_t> checked;
};

// `kernel` comes from WithRanges. Fails, with a location, for an access that is
// out of bounds at every size where it runs.
absl::StatusOr<Safety> SettleSafety(const Kernel& kernel);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_SAFETY_H_
