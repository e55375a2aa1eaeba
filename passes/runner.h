// Applies a list of passes, and holds each to the rules of the loop IR.

#ifndef HEDDLE_PASSES_RUNNER_H_
#define HEDDLE_PASSES_RUNNER_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"

namespace heddle {

struct RunPassesOptions {
  // The name of the last pass to run. If empty, all run.
  std::string stop_after;
  PassObserver observer;
  // Whether an optional pass that meets an obstacle is left out.
  bool skips_optional = false;
};

// Verifies `function` first and after each pass: a breach is kInternal, and
// names the pass. A pass's obstacle is kFailedPrecondition. If no pass has the
// name `stop_after`, none runs, and the status is kNotFound and lists the
// names.
absl::Status RunPasses(std::span<const Pass> passes, Function& function,
                       const RunPassesOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_RUNNER_H_
