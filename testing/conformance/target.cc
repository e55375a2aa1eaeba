#include "heddle/testing/conformance/target.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/heddle.h"
#include "heddle/testing/check.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/trials.h"

namespace heddle::conformance {
namespace {

// Other uses of f64 may be folded away before the backend sees them.
bool WritesF64(const Kernel& kernel) {
  return std::ranges::any_of(kernel.arrays, [](const Array& array) {
    return array.element == Scalar::kF64 &&
           (array.role == Array::Role::kOutput ||
            array.role == Array::Role::kInout);
  });
}

}  // namespace

absl::StatusOr<Program> Program::Parse(Source source) {
  HEDDLE_ASSIGN_OR_RETURN(const auto trials, test::Trials::Parse(source.text));
  HEDDLE_ASSIGN_OR_RETURN(Module module, heddle::Parse(source));
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel, FindKernel(module, ""));
  Program program = {.source = std::move(source),
                     .kernel = *kernel,
                     .written = std::move(module.schedules),
                     .schedule = {.kernel = kernel->name},
                     .strict = trials.strict};
  for (const Schedule& schedule : program.written) {
    program.Add(schedule);
  }
  return program;
}

void Program::Add(const Schedule& more) {
  schedule.directives.insert(schedule.directives.end(), more.directives.begin(),
                             more.directives.end());
}

absl::StatusOr<std::unique_ptr<Executable>> Target::Compile(
    const Program& program) const {
  absl::StatusOr<std::unique_ptr<Executable>> executable =
      heddle::Compile(program.kernel, program.schedule,
                      {.target = name, .strict = program.strict});
  if (executable.ok()) {
    if (!capabilities.has_f64 && WritesF64(program.kernel)) {
      return absl::InternalError(
          "the target declares that it has no f64, but does not refuse it");
    }
    return executable;
  }
  const std::string_view message = executable.status().message();
  if (absl::IsInvalidArgument(executable.status())) {
    const bool is_for_f64 = !capabilities.has_f64 &&
                            absl::StrContains(program.source.text, "f64") &&
                            absl::StrContains(message, "f64");
    if (is_for_f64 || (program.may_exceed_limits && capabilities.has_grid &&
                       test::ExceedsLimits(program.kernel, program.schedule,
                                           program.strict, name))) {
      return absl::UnimplementedError(message);
    }
  }
  return absl::InternalError(absl::StrCat("does not compile\n", message));
}

absl::Status Target::Try(const Program& program) const {
  HEDDLE_ASSIGN_OR_RETURN(const auto trials,
                          test::Trials::Parse(program.source.text));
  HEDDLE_ASSIGN_OR_RETURN(const auto executable, Compile(program));
  const absl::StatusOr<int> compared = test::CompareWithInterpreter(
      program.kernel,
      [&](std::span<const Argument> arguments) {
        return executable->Call(arguments);
      },
      trials);
  if (compared.ok() && (*compared > 0 || trials.faults)) {
    return absl::OkStatus();
  }
  return absl::InternalError(
      absl::StrCat(compared.ok() ? "every trial fails, so no value was compared"
                                 : compared.status().message(),
                   "\nin ", program.source.path));
}

}  // namespace heddle::conformance
