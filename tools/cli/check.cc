#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/has_grid.h"
#include "heddle/heddle.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/program.h"

namespace heddle::cli {
namespace {

// The kernel of -k; else those that have the schedule of -s; else all.
absl::StatusOr<std::vector<const Kernel*>> ChosenKernels(
    const Module& module, const Options& options) {
  if (!options.kernel.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel,
                            FindKernel(module, options.kernel));
    return std::vector{kernel};
  }
  std::vector<const Kernel*> kernels;
  absl::Status missing;
  for (const Kernel& kernel : module.kernels) {
    const absl::Status found =
        options.schedule.empty()
            ? absl::OkStatus()
            : FindSchedule(module, kernel, options.schedule).status();
    missing.Update(found);
    if (found.ok()) {
      kernels.push_back(&kernel);
    }
  }
  if (kernels.empty()) {
    return missing;
  }
  return kernels;
}

// Whether the passes of -p, and those that the target needs, can take it.
absl::Status CheckPasses(const Function& function, const Options& options) {
  const CompileOptions compile = CompileOptionsOf(options);
  return (options.target == kInterpreterTarget
              ? ApplyPasses(function, compile)
              : LowerForTarget(function, compile))
      .status();
}

// Only the user's passes and a device's limits can refuse a legal schedule.
bool MayRefuseLoops(const Options& options) {
  return !options.passes.empty() || HasGrid(options.target);
}

// Adds each new refusal to `refusals`, and returns the schedules that pass.
absl::StatusOr<std::vector<std::string>> CheckKernel(
    const Module& module, const Kernel& kernel, const Options& options,
    std::vector<std::string>& refusals) {
  std::vector<std::string> names = {options.schedule};
  if (options.target == kInterpreterTarget) {
    names = {"naive"};
  } else if (options.schedule.empty()) {
    names = ScheduleNames(module, kernel);
  }
  std::vector<std::string> passed;
  for (const std::string& name : names) {
    HEDDLE_ASSIGN_OR_RETURN(const Schedule schedule,
                            FindSchedule(module, kernel, name));
    const absl::StatusOr<Function> loops =
        LowerToLoops(kernel, schedule, CompileOptionsOf(options));
    absl::Status status = loops.ok() && MayRefuseLoops(options)
                              ? CheckPasses(*loops, options)
                              : loops.status();
    if (absl::IsInternal(status)) {
      return status;
    }
    if (status.ok()) {
      passed.push_back(name);
    } else if (std::ranges::count(refusals, status.message()) == 0) {
      // A fault in the kernel itself comes up under every schedule.
      refusals.emplace_back(status.message());
    }
  }
  return passed;
}

absl::Status CheckFile(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Contents contents, LoadContents(options));
  if (const auto* function = std::get_if<Function>(&contents)) {
    HEDDLE_RETURN_IF_ERROR(CheckPasses(*function, options));
    return Print(function->name + ": ok\n");
  }
  const Module& module = std::get<Module>(contents);
  HEDDLE_ASSIGN_OR_RETURN(const auto kernels, ChosenKernels(module, options));
  std::vector<std::string> refusals;
  for (const Kernel* kernel : kernels) {
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<std::string> passed,
                            CheckKernel(module, *kernel, options, refusals));
    if (!passed.empty()) {
      HEDDLE_RETURN_IF_ERROR(
          Print(absl::StrCat(kernel->name, ": ok",
                             options.target == kInterpreterTarget
                                 ? "; `interp` ignores schedules"
                                 : " under " + absl::StrJoin(passed, ", "),
                             "\n")));
    }
  }
  return refusals.empty()
             ? absl::OkStatus()
             : absl::InvalidArgumentError(absl::StrJoin(refusals, "\n"));
}

}  // namespace

Command CheckCommand() {
  return {
      .name = "check",
      .summary = "checks kernels and their schedules, without running them",
      .details =
          R"(Checks each kernel in FILE under each of its schedules, or only those that -k
and -s name, and reports every refusal. With `-t interp` it checks the kernels
alone. Loop IR is verified, and must be fit for the passes that it still needs.

  heddle check examples/matmul.hd
)",
      .takes = Command::kProgram,
      .run = CheckFile,
  };
}

}  // namespace heddle::cli
