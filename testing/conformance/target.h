// The target on trial, as the cases see it.

#ifndef HEDDLE_TESTING_CONFORMANCE_TARGET_H_
#define HEDDLE_TESTING_CONFORMANCE_TARGET_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"
#include "heddle/ir/schedule.h"
#include "heddle/runtime/executable.h"

namespace heddle::conformance {

// A source text that has one kernel, and how to compile it.
struct Program {
  // The schedule is all of the text's, one after another. The text's comments
  // say whether it is strict, as they do for testing/trials.h.
  static absl::StatusOr<Program> Parse(Source source);

  // Appends its directives to the schedule.
  void Add(const Schedule& more);

  Source source;
  Kernel kernel;
  std::vector<Schedule> written;
  Schedule schedule;
  bool strict = false;
  // It was not written to fit the smallest devices.
  bool may_exceed_limits = false;
};

struct Target {
  // A clear refusal of what the target lacks is kUnimplemented. Any other
  // refusal is kInternal, and so is taking what the target says that it lacks.
  absl::StatusOr<std::unique_ptr<Executable>> Compile(
      const Program& program) const;

  // Compiles, and compares with the interpreter in the text's trials.
  absl::Status Try(const Program& program) const;

  std::string name;
  Capabilities capabilities;
};

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_TARGET_H_
