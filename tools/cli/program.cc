#include "heddle/tools/cli/program.h"

#include <cstddef>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/arrays/npy.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

constexpr size_t kMaxSourceBytes = size_t{64} << 20;

absl::Status CheckTarget(const std::string& target) {
  if (target == kInterpreterTarget) {
    return absl::OkStatus();
  }
  const absl::Status status = CreateBackend(target).status();
  if (status.ok()) {
    return absl::OkStatus();
  }
  return WrongUsage(absl::InvalidArgumentError(
      absl::StrCat(status.message(), "\nhelp: `", kInterpreterTarget,
                   "` is the reference interpreter; see `heddle targets`")));
}

}  // namespace

CompileOptions CompileOptionsOf(const Options& options) {
  return {.target = options.target, .strict = options.strict};
}

absl::StatusOr<Contents> LoadContents(const Options& options) {
  HEDDLE_RETURN_IF_ERROR(CheckTarget(options.target));
  absl::StatusOr<std::string> text =
      arrays::ReadFile(options.file, kMaxSourceBytes);
  if (!text.ok()) {
    return ErrorAt({}, absl::StrCat("cannot read ", options.file, ": ",
                                    text.status().message()));
  }
  if (arrays::IsNpy(*text) || arrays::IsPng(*text) || arrays::IsJpeg(*text)) {
    return Diagnostic({}, options.file + " holds an array, not a program")
        .Help("name a .hd file, and give the array as `NAME=" + options.file +
              "`")
        .status();
  }
  HEDDLE_ASSIGN_OR_RETURN(Module module, Parse({options.file, *std::move(text)},
                                               {.defines = options.defines}));
  if (module.kernels.empty()) {
    return ErrorAt({}, options.file + " has no kernel");
  }
  return module;
}

absl::StatusOr<Program> LoadProgram(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(Contents contents, LoadContents(options));
  if (auto* function = std::get_if<Function>(&contents)) {
    return Program{.kernel = {.name = function->name},
                   .function = std::move(*function)};
  }
  const Module& module = std::get<Module>(contents);
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel,
                          FindKernel(module, options.kernel));
  HEDDLE_ASSIGN_OR_RETURN(
      Schedule schedule,
      FindSchedule(module, *kernel,
                   options.schedule.empty() ? "auto" : options.schedule));
  return Program{*kernel, std::move(schedule)};
}

absl::StatusOr<Function> LoopsOf(const Program& program,
                                 const Options& options) {
  if (program.function) {
    return *program.function;
  }
  return LowerToLoops(program.kernel, program.schedule,
                      CompileOptionsOf(options));
}

}  // namespace heddle::cli
