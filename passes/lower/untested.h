// Lowering that takes a schedule's word for it, so that brute force can find
// out whether a refusal was needed. For tests alone: the result may be wrong.

#ifndef HEDDLE_PASSES_LOWER_UNTESTED_H_
#define HEDDLE_PASSES_LOWER_UNTESTED_H_

#include "heddle/passes/lower/lower.h"

namespace heddle {

absl::StatusOr<Function> LowerWithoutDependenceTest(
    const Kernel& kernel, const Schedule& schedule,
    const LowerOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOWER_UNTESTED_H_
