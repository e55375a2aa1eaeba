// One pair of kernel and schedule, from its seed. Making it runs the compiler
// in the calling process.

#ifndef HEDDLE_TESTING_PAIR_H_
#define HEDDLE_TESTING_PAIR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/testing/schedule_generator.h"

namespace heddle::test {

// The name that a pair has in messages.
inline constexpr char kPairPath[] = "fuzzed.hd";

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
                  absl::FunctionRef<void(const std::string&)> announce,
                  ScheduleStyle style = ScheduleStyle::kGeneral);

// The first line of a message without its place, names and numbers.
std::string Gist(std::string_view message);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_PAIR_H_
