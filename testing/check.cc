#include "heddle/testing/check.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/heddle.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"
#include "heddle/testing/compare.h"

namespace heddle::test {
namespace {

int LineAt(const Source& source, size_t offset) {
  const std::string_view before =
      std::string_view(source.text).substr(0, offset);
  return 1 + static_cast<int>(std::ranges::count(before, '\n'));
}

// The line of `source` that a diagnostic points at, or 0.
int LineOf(const absl::Status& status, const Source& source) {
  std::string_view message = status.message();
  int line = 0;
  const bool located =
      absl::ConsumePrefix(&message, source.path + ":") &&
      absl::SimpleAtoi(message.substr(0, message.find(':')), &line);
  return located ? line : 0;
}

int EndOf(const std::vector<Directive>& directives) {
  int end = 0;
  for (const Directive& directive : directives) {
    end = std::max({end, directive.location.end, EndOf(directive.body)});
  }
  return end;
}

bool PointsInto(const absl::Status& refusal, const Schedule& schedule) {
  const Location& start = schedule.location;
  if (start.source == nullptr) {
    return false;
  }
  const Source& source = *start.source;
  const int line = LineOf(refusal, source);
  return LineAt(source, start.begin) <= line &&
         line <=
             LineAt(source, std::max(start.end, EndOf(schedule.directives)));
}

absl::StatusOr<Runner> Build(const Kernel& kernel, const Schedule& schedule,
                             const CompileOptions& options,
                             std::string_view stage) {
  if (stage == kNative) {
    HEDDLE_ASSIGN_OR_RETURN(const std::shared_ptr<Executable> executable,
                            Compile(kernel, schedule, options));
    return Runner([executable](std::span<const Argument> arguments) {
      return executable->Call(arguments);
    });
  }
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, schedule, options));
  const bool is_pass = stage != kLoops && stage != kLowered;
  HEDDLE_RETURN_IF_ERROR(
      RunPasses(stage == kLoops ? std::vector<Pass>() : StandardPipeline(),
                function, {.stop_after = is_pass ? std::string(stage) : ""}));
  return Runner(
      [function = std::move(function)](std::span<const Argument> arguments) {
        return interp::RunLoops(function, arguments, interp::Races::kReport);
      });
}

absl::Status CheckRejection(const Source& source) {
  const absl::StatusOr<Module> module = Parse(source);
  absl::Status status = module.status();
  if (module.ok()) {
    for (const Kernel& kernel : module->kernels) {
      status.Update(Check(kernel, Schedule::Naive(kernel.name)));
    }
  }
  const size_t mark = source.text.find("# error");
  const int line = LineOf(status, source);
  if (!absl::IsInvalidArgument(status) || line == 0 ||
      (mark != std::string::npos && line != LineAt(source, mark))) {
    return absl::InternalError(absl::StrCat(
        "must be an error at the marked line, but gives ", status.ToString()));
  }
  return absl::OkStatus();
}

// What is wrong, or nothing.
std::string Breach(const Kernel& kernel, const Schedule& schedule,
                   const Trials& trials, std::string_view stage) {
  const absl::StatusOr<int> compared =
      CheckSchedule(kernel, schedule, trials, stage);
  const bool is_bad = schedule.name.starts_with("bad_");
  if (absl::IsInvalidArgument(compared.status()) &&
      (is_bad || schedule.name.starts_with("maybe_"))) {
    return "";
  }
  if (!compared.ok()) {
    return std::string(compared.status().message());
  }
  if (is_bad) {
    return "must be refused";
  }
  return *compared > 0 || trials.faults
             ? ""
             : "every trial fails, so no value was compared";
}

}  // namespace

std::vector<std::string> Stages() {
  std::vector<std::string> stages = {std::string(kLoops)};
  for (const Pass& pass : StandardPipeline()) {
    stages.push_back(pass.name);
  }
  stages.emplace_back(kNative);
  return stages;
}

absl::StatusOr<int> CheckSchedule(const Kernel& kernel,
                                  const Schedule& schedule,
                                  const Trials& trials, std::string_view stage,
                                  std::string_view target) {
  const CompileOptions options = {.target = std::string(target),
                                  .strict = trials.strict};
  const absl::StatusOr<Runner> runner = Build(kernel, schedule, options, stage);
  if (runner.ok()) {
    return CompareWithInterpreter(kernel, *runner, trials);
  }
  const absl::Status& status = runner.status();
  if (!absl::IsInvalidArgument(status)) {
    return absl::InternalError(status.message());
  }
  if (!Lower(kernel, schedule, {.strict = trials.strict}).ok()) {
    return VetRefusal(status, schedule);
  }
  return ExceedsLimits(kernel, schedule, trials.strict, target)
             ? absl::ResourceExhaustedError(status.message())
             : absl::InternalError(absl::StrCat(
                   "a legal schedule does not compile: ", status.message()));
}

bool ExceedsLimits(const Kernel& kernel, const Schedule& schedule, bool strict,
                   std::string_view target) {
  const CompileOptions options = {.target = std::string(target),
                                  .strict = strict};
  auto check = [&]() -> absl::Status {
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(target));
    HEDDLE_ASSIGN_OR_RETURN(Function function,
                            LowerToLoops(kernel, schedule, options));
    HEDDLE_ASSIGN_OR_RETURN(function,
                            LowerForTarget(std::move(function), options));
    return backend->Check(function);
  };
  return Lower(kernel, schedule, {.strict = strict}).ok() &&
         absl::IsInvalidArgument(check());
}

absl::Status VetRefusal(const absl::Status& status, const Schedule& schedule) {
  if (absl::IsInvalidArgument(status) && !PointsInto(status, schedule)) {
    return absl::InternalError(
        absl::StrCat("refusal outside the schedule: ", status.message()));
  }
  return status;
}

absl::Status CheckSource(const Source& source, std::string_view stage) {
  if (std::filesystem::path(source.path)
          .filename()
          .string()
          .starts_with("reject_")) {
    return CheckRejection(source);
  }
  HEDDLE_ASSIGN_OR_RETURN(const Trials trials, Trials::Parse(source.text));
  HEDDLE_ASSIGN_OR_RETURN(Module module, Parse(source));
  std::vector<std::string> breaches;
  for (const Kernel& kernel : module.kernels) {
    module.schedules.push_back(Schedule::Naive(kernel.name));
    module.schedules.push_back(Schedule::Auto(kernel.name));
    for (const Schedule& schedule : module.schedules) {
      if (schedule.kernel != kernel.name) {
        continue;
      }
      if (const std::string breach = Breach(kernel, schedule, trials, stage);
          !breach.empty()) {
        breaches.push_back(
            absl::StrCat("schedule `", schedule.name, "`: ", breach));
      }
    }
  }
  return breaches.empty() ? absl::OkStatus()
                          : absl::InternalError(absl::StrJoin(breaches, "\n"));
}

}  // namespace heddle::test
