// Runs work in a forked process, so that its hang or crash costs only time.

#ifndef HEDDLE_TOOLS_CLI_ISOLATED_H_
#define HEDDLE_TOOLS_CLI_ISOLATED_H_

#include <chrono>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace heddle::cli {

using Deadline = std::chrono::steady_clock::time_point;

// What `work` returns. The error is kAborted if it dies, is still at it by
// `deadline`, or `goes_on`, which is asked ten times a second, says no; and
// kResourceExhausted if it cannot start or runs out of memory. The child
// ignores Ctrl-C, and its stderr is dropped. Drivers do not survive a fork, so
// this process must not have used a device.
absl::StatusOr<std::string> RunIsolated(absl::FunctionRef<std::string()> work,
                                        Deadline deadline,
                                        absl::FunctionRef<bool()> goes_on);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_ISOLATED_H_
