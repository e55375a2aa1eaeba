// Tries random pairs of kernel and schedule against the interpreter.

#ifndef HEDDLE_TESTING_FUZZER_H_
#define HEDDLE_TESTING_FUZZER_H_

#include <cstdint>
#include <map>
#include <string>

#include "heddle/testing/check.h"
#include "heddle/testing/schedule_generator.h"

namespace heddle::test {

struct FuzzOptions {
  // Pair i is made from `seed + i` alone, given the same compiler.
  uint64_t seed = 1;
  int64_t count = 100;
  int jobs = 1;
  std::string stage = std::string(kNative);  // See check.h.
  std::string target = std::string(kDefaultTarget);
  ScheduleStyle style = ScheduleStyle::kGeneral;
  // That is where simulators and sanitizers report races and stray accesses.
  bool fails_on_stderr = true;
  int hang_seconds = 20;
  int shrink_seconds = 60;  // For each failure. With 0, none is run again.
  std::string directory;  // If given, failures and doubtful refusals go there.
};

struct FuzzSummary {
  int64_t Count(const std::string& table, const std::string& row) const;
  std::string ToString() const;

  // The table "pairs" has the rows "all", "accepted", "refused" and "failed".
  std::map<std::string, std::map<std::string, int64_t>> tables;
};

// Prints each failure to stdout as a shrunk source file. The compiler runs only
// in forked children; call this from a process that has a single thread.
FuzzSummary Fuzz(const FuzzOptions& options);

// Shrinks a source file in which some schedule fails, and heads it
// with comments on the failure and the first stage to show it. Returns an empty
// string if it does not fail.
std::string Investigate(const std::string& source, const FuzzOptions& options);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_FUZZER_H_
