#include "heddle/heddle.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/verifier.h"
#include "heddle/large_stack.h"
#include "heddle/lower_options.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"

namespace heddle {
namespace {

// The stage "loops" is the result of this pass, the pipeline's first.
constexpr std::string_view kLoopsPass = "simplify";
constexpr std::string_view kScheduleStage = "schedule";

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
  std::string_view WrittenParameter(size_t position) const override {
    if (position >= kernel_.parameters.size() ||
        !kernel_.parameters[position].is_array()) {
      return {};
    }
    const Array& array = kernel_.array(kernel_.parameters[position].symbol);
    return array.role == Array::Role::kInput ? std::string_view()
                                             : array.symbol.name();
  }

  Kernel kernel_;
};

class InterpretedLoops final : public Executable {
 public:
  explicit InterpretedLoops(Function function)
      : function_(std::move(function)) {}

  absl::Status Call(std::span<const Argument> arguments) const override {
    absl::Status status =
        OnLargeStack([&] { return interp::RunLoops(function_, arguments); });
    if (!absl::IsInternal(status)) {
      return status;
    }
    return ErrorAt(
        {}, absl::StrCat("`", function_.name,
                         "` breaks a rule of the loop IR: ", status.message()));
  }

 private:
  std::string_view WrittenParameter(size_t position) const override {
    for (const BufferBinding& binding : function_.buffer_map) {
      if (position < function_.parameters.size() &&
          binding.handle == function_.parameters[position] &&
          binding.access != BufferBinding::Access::kRead) {
        return binding.handle.name();
      }
    }
    return {};
  }

  Function function_;
};

std::vector<Pass> PassesFor(const Backend& backend) {
  std::vector<Pass> passes = StandardPipeline();
  for (Pass& pass : backend.passes()) {
    passes.push_back(std::move(pass));
  }
  return passes;
}

// Runs the caller's passes, and then those that the function still needs, up to
// `last_pass` if that is one of them.
absl::StatusOr<Function> LowerFor(const Backend& backend, Function function,
                                  const CompileOptions& options,
                                  std::string_view last_pass = "") {
  HEDDLE_ASSIGN_OR_RETURN(function, ApplyPasses(std::move(function), options));
  // Running nothing on a lowered function keeps it as it was written.
  std::vector<Pass> passes = PassesFor(backend);
  const auto last = std::ranges::find(passes, last_pass, &Pass::name);
  passes.erase(last == passes.end() ? last : last + 1, passes.end());
  if (IsLowered(function)) {
    passes.erase(passes.begin(),
                 passes.begin() + std::min(std::ssize(passes),
                                           std::ssize(StandardPipeline())));
  }
  HEDDLE_RETURN_IF_ERROR(
      RunPasses(passes, function,
                {.observer = options.observer, .skips_optional = true}));
  return function;
}

absl::Status Unknown(std::string_view what, std::string_view name,
                     std::span<const std::string> known) {
  return Diagnostic({}, absl::StrCat("there is no ", what, " `", name, "`"))
      .Suggest(name, known)
      .Help(absl::StrCat("the ", what, "s are ", absl::StrJoin(known, ", ")))
      .status();
}

absl::Status CheckStage(std::string_view stage, const CompileOptions& options) {
  if (stage == kScheduleStage) {
    return ErrorAt({}, "loop IR has no schedule: it has been applied");
  }
  HEDDLE_ASSIGN_OR_RETURN(auto stages, StageNames(options));
  stages.emplace(stages.begin(), kScheduleStage);
  return std::ranges::count(stages, stage) > 0
             ? absl::OkStatus()
             : Unknown("stage", stage, stages);
}

absl::StatusOr<std::string> ShowSchedule(const Kernel& kernel,
                                         const Schedule& schedule,
                                         const CompileOptions& options) {
  HEDDLE_ASSIGN_OR_RETURN(Schedule chosen,
                          ResolveSchedule(kernel, schedule, options));
  if (chosen.stores_all) {
    return "# `naive` has no directives: each func that has a bound is at "
           "root.\n";
  }
  // A file cannot define `auto` again.
  chosen.name = chosen.name == "auto" ? "chosen" : chosen.name;
  return ToBriefString(chosen);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options) {
  if (options.target == kInterpreterTarget) {
    return std::make_unique<Interpreted>(kernel);
  }
  HEDDLE_RETURN_IF_ERROR(CreateBackend(options.target).status());
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, schedule, options));
  return Compile(std::move(function), options);
}

absl::StatusOr<Function> LowerToLoops(const Kernel& kernel,
                                      const Schedule& schedule,
                                      const CompileOptions& options) {
  return OnLargeStack([&]() -> absl::StatusOr<Function> {
    HEDDLE_ASSIGN_OR_RETURN(Function function,
                            Lower(kernel, schedule, LowerOptionsFor(options)));
    const std::optional<Fault> fault = FindFault(function);
    if (!fault) {
      return function;
    }
    // Any other fault here is ours; later it would be the caller's.
    return fault->is_limit
               ? ErrorAt(schedule.location.source ? schedule.location
                                                  : kernel.location,
                         "the loops are too large: " + fault->message)
               : Verify(function);
  });
}

absl::StatusOr<Schedule> ResolveSchedule(const Kernel& kernel,
                                         const Schedule& schedule,
                                         const CompileOptions& options) {
  if (options.target != kInterpreterTarget) {
    HEDDLE_RETURN_IF_ERROR(CreateBackend(options.target).status());
  }
  return OnLargeStack([&] {
    return CompleteSchedule(kernel, schedule, LowerOptionsFor(options));
  });
}

absl::StatusOr<Function> ApplyPasses(Function function,
                                     const CompileOptions& options) {
  return OnLargeStack([&]() -> absl::StatusOr<Function> {
    if (const absl::Status status = Verify(function); !status.ok()) {
      return ErrorAt({}, status.message());
    }
    function.strict = function.strict || options.strict;
    if (!options.passes.empty()) {
      HEDDLE_RETURN_IF_ERROR(
          RunPasses(options.passes, function, {.observer = options.observer}));
    }
    return std::move(function);
  });
}

absl::StatusOr<Function> LowerForTarget(Function function,
                                        const CompileOptions& options) {
  return OnLargeStack([&]() -> absl::StatusOr<Function> {
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
    HEDDLE_ASSIGN_OR_RETURN(function,
                            LowerFor(*backend, std::move(function), options));
    HEDDLE_RETURN_IF_ERROR(backend->Check(function));
    return std::move(function);
  });
}

absl::StatusOr<std::unique_ptr<Executable>> Compile(
    Function function, const CompileOptions& options) {
  return OnLargeStack([&]() -> absl::StatusOr<std::unique_ptr<Executable>> {
    if (options.target == kInterpreterTarget) {
      HEDDLE_ASSIGN_OR_RETURN(function,
                              ApplyPasses(std::move(function), options));
      return std::make_unique<InterpretedLoops>(std::move(function));
    }
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
    HEDDLE_ASSIGN_OR_RETURN(function,
                            LowerFor(*backend, std::move(function), options));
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

absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const dsl::Kernel& kernel, std::string_view schedule,
    const CompileOptions& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Module module,
                          OnLargeStack([&] { return kernel.Build(); }));
  if (schedule.empty()) {
    const bool has_default =
        std::ranges::count(module.schedules, dsl::kDefaultSchedule,
                           &Schedule::name) != 0;
    schedule = has_default ? dsl::kDefaultSchedule : "auto";
  }
  return Compile(module, "", schedule, options);
}

absl::Status Check(const Kernel& kernel, const Schedule& schedule,
                   const CompileOptions& options) {
  return LowerToLoops(kernel, schedule, options).status();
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
  if (stage == kScheduleStage) {
    return ShowSchedule(kernel, schedule, options);
  }
  HEDDLE_RETURN_IF_ERROR(CheckStage(stage, options));
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, schedule, options));
  return Show(std::move(function), stage, options);
}

absl::StatusOr<std::string> Show(Function function, std::string_view stage,
                                 const CompileOptions& options) {
  HEDDLE_RETURN_IF_ERROR(CheckStage(stage, options));
  const bool listing = stage == "code" || stage == "asm";
  std::string_view last_pass = stage == "loops" ? kLoopsPass : stage;
  if (listing || stage == "lowered") {
    last_pass = "";
  }
  return OnLargeStack([&]() -> absl::StatusOr<std::string> {
    HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
    HEDDLE_ASSIGN_OR_RETURN(
        function, LowerFor(*backend, std::move(function), options, last_pass));
    if (!listing) {
      return stage == "loops" ? ToBriefString(function) : ToString(function);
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
  if (name == "naive") {
    return Schedule::Naive(kernel.name);
  }
  if (name == "auto") {
    return Schedule::Auto(kernel.name);
  }
  return Unknown("schedule", name, ScheduleNames(module, kernel));
}

}  // namespace heddle
