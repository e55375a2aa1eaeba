// Runs batches in a forked worker, and finds which cases are to blame when one
// crashes, hangs or fails as a whole.

#ifndef HEDDLE_TESTING_CONFORMANCE_SUPERVISOR_H_
#define HEDDLE_TESTING_CONFORMANCE_SUPERVISOR_H_

#include <cstddef>
#include <functional>
#include <vector>

#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/report.h"
#include "heddle/testing/conformance/target.h"

namespace heddle::conformance {

// Some cases of a batch, to run at once.
struct Attempt {
  const Batch* batch = nullptr;
  std::vector<size_t> chosen;
};

// As in SuiteOptions.
struct Supervision {
  bool fails_on_stderr = false;
  int hang_seconds = 0;
  std::function<void(size_t done, size_t all)> progress;
};

// One result for each case, in any order: passed, failed or unsupported.
std::vector<Result> Supervise(const std::vector<Attempt>& attempts,
                              const Target& target, const Supervision& options);

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_SUPERVISOR_H_
