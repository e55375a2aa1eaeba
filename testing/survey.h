// Asks about a target without starting its driver in this process, which can
// therefore still fork.

#ifndef HEDDLE_TESTING_SURVEY_H_
#define HEDDLE_TESTING_SURVEY_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/backends/backend.h"

namespace heddle::test {

// kInvalidArgument if there is no such target, and kUnavailable if it cannot
// run here. `seconds` is as for a Child.
absl::StatusOr<Capabilities> SurveyTarget(std::string_view target, int seconds);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_SURVEY_H_
