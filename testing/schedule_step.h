// One step of a random schedule: a directive, or a few that go together.

#ifndef HEDDLE_TESTING_SCHEDULE_STEP_H_
#define HEDDLE_TESTING_SCHEDULE_STEP_H_

#include <string>
#include <vector>

#include "heddle/testing/random.h"
#include "heddle/testing/stage_model.h"

namespace heddle::test {

// Returns the directives, and changes `model` as they would. Returns none, and
// may leave `model` in any state, if the kind of step drawn has no use here.
std::vector<std::string> ProposeStep(StageModel& model, Random& random);

// The same, for the most part with blocks, threads and what they share.
std::vector<std::string> ProposeGridStep(StageModel& model, Random& random);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_SCHEDULE_STEP_H_
