// Applies a list of passes, and holds each to the rules of the loop IR.

#ifndef HEDDLE_PASSES_RUNNER_H_
#define HEDDLE_PASSES_RUNNER_H_

#include <chrono>
#include <functional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"

namespace heddle {

struct RunPassesOptions {
  // The name of the last pass to run. If empty, all run.
  std::string stop_after;
  // Sees what each pass made, before it is verified, and how long that took.
  std::function<void(const Pass& pass, const Function& result,
                     std::chrono::duration<double> elapsed)>
      observer;
};

// Verifies `function` first and after each pass: a breach is kInternal, and
// names the pass. If no pass has the name `stop_after`, none runs, and the
// status is kNotFound and lists the names.
absl::Status RunPasses(std::span<const Pass> passes, Function& function,
                       const RunPassesOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_RUNNER_H_
