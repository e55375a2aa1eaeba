#include "heddle/heddle.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"
#include "heddle/ir/printer.h"
#include "heddle/large_stack.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"

namespace heddle {
namespace {

// The stage "loops" is the result of this pass, the pipeline's first.
constexpr std::string_view kLoopsPass = "simplify";

template <typename Work>
auto OnLargeStack(const Work& work) {
  decltype(work()) result;
  RunOnLargeStack([&] { result = work(); });
  return result;
}

class Interpreted final : public Executable {
 public:
  explicit Interpreted(Kernel kernel) : kernel_(std::move(kernel)) {}

  absl::Status Call(std::span<const Argument> arguments) const override {
    return OnLargeStack([&] { return interp::Run(kernel_, arguments); });
  }

 private:
  Kernel kernel_;
};

std::vector<Pass> PassesFor(const Backend& backend) {
  std::vector<Pass> passes = StandardPipeline();
  for (Pass& pass : backend.passes()) {
    passes.push_back(std::move(pass));
  }
  return passes;
}

// Runs the passes up to `last_pass`, or all of them if that is empty.
absl::StatusOr<Function> LowerFor(const Backend& backend, const Kernel& kernel,
                                  const Schedule& schedule,
                                  const CompileOptions& options,
                                  std::string_view last_pass = "") {
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          Lower(kernel, schedule, {.strict = options.strict}));
  HEDDLE_RETURN_IF_ERROR(RunPasses(PassesFor(backend), function,
                                   {.stop_after = std::string(last_pass)}));
  return function;
}

absl::Status Unknown(std::string_view what, std::string_view name,
                     std::span<const std::string> known) {
  return Diagnostic({}, absl::StrCat("there is no ", what, " `", name, "`"))
      .Suggest(name, known)
      .Help(absl::StrCat("the ", what, "s are ", absl::StrJoin(known, ", ")))
      .status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options) {
  if (options.target == kInterpreterTarget) {
    return std::make_unique<Interpreted>(kernel);
  }
  return OnLargeStack([&]() -> absl::StatusOr<std::unique_ptr<Executable>> {
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
    HEDDLE_ASSIGN_OR_RETURN(const Function function,
                            LowerFor(*backend, kernel, schedule, options));
    return backend->Build(function);
  });
}

absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const Module& module, std::string_view kernel, std::string_view schedule,
    const CompileOptions& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* found, FindKernel(module, kernel));
  HEDDLE_ASSIGN_OR_RETURN(const Schedule chosen,
                          FindSchedule(module, *found, schedule));
  return Compile(*found, chosen, options);
}

absl::Status Check(const Kernel& kernel, const Schedule& schedule,
                   const CompileOptions& options) {
  return OnLargeStack([&] {
    return Lower(kernel, schedule, {.strict = options.strict}).status();
  });
}

absl::StatusOr<std::vector<std::string>> StageNames(
    const CompileOptions& options) {
  if (options.target == kInterpreterTarget) {
    return Diagnostic({},
                      "`interp` runs a kernel as written, and has no stages")
        .Help("choose a target that compiles, such as `cpu`")
        .status();
  }
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
  std::vector<std::string> names = {"loops"};
  for (const Pass& pass : PassesFor(*backend)) {
    names.push_back(pass.name);
  }
  names.insert(names.end(), {"lowered", "code", "asm"});
  return names;
}

absl::StatusOr<std::string> Show(const Kernel& kernel, const Schedule& schedule,
                                 std::string_view stage,
                                 const CompileOptions& options) {
  HEDDLE_ASSIGN_OR_RETURN(const auto stages, StageNames(options));
  if (std::ranges::find(stages, stage) == stages.end()) {
    return Unknown("stage", stage, stages);
  }
  const bool listing = stage == "code" || stage == "asm";
  std::string_view last_pass = stage == "loops" ? kLoopsPass : stage;
  if (listing || stage == "lowered") {
    last_pass = "";
  }
  return OnLargeStack([&]() -> absl::StatusOr<std::string> {
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
    HEDDLE_ASSIGN_OR_RETURN(
        const Function function,
        LowerFor(*backend, kernel, schedule, options, last_pass));
    if (!listing) {
      return ToString(function);
    }
    return backend->Show(function,
                         stage == "code" ? Listing::kCode : Listing::kAssembly);
  });
}

absl::StatusOr<const Kernel*> FindKernel(const Module& module,
                                         std::string_view name) {
  std::vector<std::string> names;
  for (const Kernel& kernel : module.kernels) {
    if (kernel.name == name || (name.empty() && module.kernels.size() == 1)) {
      return &kernel;
    }
    names.push_back(kernel.name);
  }
  if (names.empty()) {
    return ErrorAt({}, "the file has no kernel");
  }
  if (name.empty()) {
    return ErrorAt({}, "the file has several kernels; choose one with -k: " +
                           absl::StrJoin(names, ", "));
  }
  return Unknown("kernel", name, names);
}

std::vector<std::string> ScheduleNames(const Module& module,
                                       const Kernel& kernel) {
  std::vector<std::string> names = {"naive", "auto"};
  for (const Schedule& schedule : module.schedules) {
    if (schedule.kernel == kernel.name) {
      names.push_back(schedule.name);
    }
  }
  return names;
}

absl::StatusOr<Schedule> FindSchedule(const Module& module,
                                      const Kernel& kernel,
                                      std::string_view name) {
  for (const Schedule& schedule : module.schedules) {
    if (schedule.kernel == kernel.name && schedule.name == name) {
      return schedule;
    }
  }
  // There is no autoscheduler, so the compiler's choice is the plain one.
  if (name == "naive" || name == "auto") {
    return Schedule::Naive(kernel.name);
  }
  return Unknown("schedule", name, ScheduleNames(module, kernel));
}

}  // namespace heddle
