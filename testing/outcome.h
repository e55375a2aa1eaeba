// What becomes of a pair when it is compiled and run, in the calling process.

#ifndef HEDDLE_TESTING_OUTCOME_H_
#define HEDDLE_TESTING_OUTCOME_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/testing/pair.h"

namespace heddle::test {

struct Outcome {
  // Both are empty if every schedule was accepted and right.
  std::string refusal;
  std::string failure;
  bool is_past_limit = false;  // The refusal is for the device's limits.
  // For a refusal by the dependence test: what brute force makes of it.
  std::optional<bool> keeps_answer;
  int trials_compared = 0;
  int trials_failed = 0;  // Rightly, in the interpreter too.
  std::vector<Tally> directives;
};

// A kernel that is refused whatever its schedule counts as a refusal.
Outcome Examine(const std::string& source, std::string_view stage,
                std::string_view target);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_OUTCOME_H_
