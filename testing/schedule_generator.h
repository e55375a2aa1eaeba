// Writes random schedules, one directive to a line: well-formed for the most
// part, and legal or not.

#ifndef HEDDLE_TESTING_SCHEDULE_GENERATOR_H_
#define HEDDLE_TESTING_SCHEDULE_GENERATOR_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "heddle/ir/kernel.h"
#include "heddle/testing/random.h"

namespace heddle::test {

enum class ScheduleStyle : uint8_t {
  kGeneral,
  kGrid,  // Mostly blocks, threads, their storage, and reductions across them.
  kAuto,  // Only `auto()`.
  kCompleted,  // A general one that ends with `auto()`.
};

// Returns the text of a schedule named `maybe_fuzzed`.
//
// One bad directive refuses a whole schedule, so it grows a step at a time, and
// a step is taken back if `is_accepted` says no to the text so far. Some
// general schedules then end with a step that was not put to it.
std::string GenerateSchedule(
    const Kernel& kernel, Random& random,
    absl::FunctionRef<bool(const std::string&)> is_accepted,
    ScheduleStyle style = ScheduleStyle::kGeneral);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_SCHEDULE_GENERATOR_H_
