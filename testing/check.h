// Holds the compiler to its promise on one source file: a schedule gives the
// interpreter's answer, or is refused at one of its own lines.

#ifndef HEDDLE_TESTING_CHECK_H_
#define HEDDLE_TESTING_CHECK_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"
#include "heddle/ir/schedule.h"
#include "heddle/testing/trials.h"

namespace heddle::test {

// How far to compile. Short of native code, the loop IR interpreter runs it.
inline constexpr std::string_view kLoops = "loops";      // Before any pass.
inline constexpr std::string_view kLowered = "lowered";  // After them all.
inline constexpr std::string_view kNative = "native";

inline constexpr std::string_view kDefaultTarget = "cpu";

// kLoops, the name of each pass, and kNative.
std::vector<std::string> Stages();

// Returns the number of trials in which values were compared. A refusal that
// points into the schedule is kInvalidArgument, and one for the limits of the
// target's device is kResourceExhausted. Any other status is a bug, and its
// first line says of what kind.
absl::StatusOr<int> CheckSchedule(const Kernel& kernel,
                                  const Schedule& schedule,
                                  const Trials& trials,
                                  std::string_view stage = kNative,
                                  std::string_view target = kDefaultTarget);

// Whether the schedule is legal, and yet the target refuses it before it
// generates code. Legality is the same everywhere, so that is for a limit.
bool ExceedsLimits(const Kernel& kernel, const Schedule& schedule, bool strict,
                   std::string_view target);

// Turns a refusal that does not point into `schedule` into kInternal.
absl::Status VetRefusal(const absl::Status& status, const Schedule& schedule);

// Checks `naive` and every schedule in `source`, with the trials that its
// comments give. A schedule named `bad_*` must be refused, one named `maybe_*`
// may be, and the others must not. A file named `reject_*` must be an error, at
// the line marked `# error` if there is one. The message lists every breach.
absl::Status CheckSource(const Source& source,
                         std::string_view stage = kNative);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_CHECK_H_
