// The conformance suite: what every backend must do. See docs/conformance.md.

#ifndef HEDDLE_TESTING_CONFORMANCE_SUITE_H_
#define HEDDLE_TESTING_CONFORMANCE_SUITE_H_

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/testing/conformance/report.h"

namespace heddle::conformance {

// A pattern is a shell's, in which `*` also matches `/`. It stands for each
// case whose name it matches, whole or up to a `/`.
struct KnownFailure {
  std::string pattern;
  std::string reason;
};

// Reads lines of `PATTERN: REASON`, blank lines and `#` comments.
absl::StatusOr<std::vector<KnownFailure>> ParseKnownFailures(
    std::string_view text);

// The names that some pattern stands for; with no pattern, all. A pattern that
// stands for none is an error.
absl::StatusOr<std::vector<std::string>> ListCases(
    const std::vector<std::string>& patterns);

struct SuiteOptions {
  std::string target;
  std::vector<std::string> patterns;  // As for ListCases.
  std::vector<KnownFailure> known_failures;
  // That is where simulators report races and stray accesses.
  bool fails_on_stderr = false;
  // The processor time after which a batch has hung. It may wait three times
  // that.
  int hang_seconds = 60;
  // Of each `shard_count` batches, the one to run.
  int shard = 0;
  int shard_count = 1;
  std::function<void(size_t done, size_t all)> progress;
};

// An unknown target is kNotFound, and a pattern that stands for no case is
// kInvalidArgument. The cases run in forked processes, so call this before any
// use of a device, and while no other thread is at work.
absl::StatusOr<Report> RunSuite(const SuiteOptions& options);

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_SUITE_H_
