// One pair of kernel and schedule, from its seed to its outcome. All of this
// runs the compiler in the calling process.

#ifndef HEDDLE_TESTING_PAIR_H_
#define HEDDLE_TESTING_PAIR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace heddle::test {

// A row of one of the summary's tables.
struct Tally {
  std::string table;
  std::string row;
};

struct Pair {
  std::string source;
  std::vector<Tally> if_accepted;
  std::vector<Tally> always;
};

// `announce` sees each source text before the compiler does, so that the one
// that brings it down is known. The first to show a bug becomes the pair.
Pair GeneratePair(uint64_t seed,
                  absl::FunctionRef<void(const std::string&)> announce);

struct Outcome {
  // Both are empty if every schedule was accepted and right.
  std::string refusal;
  std::string failure;
  // For a refusal by the dependence test: what brute force makes of it.
  std::optional<bool> keeps_answer;
  int trials_compared = 0;
  int trials_failed = 0;  // Rightly, in the interpreter too.
  std::vector<Tally> directives;
};

// A kernel that is refused whatever its schedule counts as a refusal.
Outcome Examine(const std::string& source, std::string_view stage);

// The first line of a message without its place, names and numbers.
std::string Gist(std::string_view message);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_PAIR_H_
