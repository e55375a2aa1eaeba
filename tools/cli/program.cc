#include "heddle/tools/cli/program.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/ir/text/parser.h"
#include "heddle/tools/arrays/npy.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

constexpr size_t kMaxFileBytes = size_t{256} << 20;

absl::StatusOr<std::vector<Pass>> ChosenPasses(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Pass> others,
                          PassesOfTarget(options));
  absl::StatusOr<std::vector<Pass>> passes = FindPasses(options.passes, others);
  return passes.ok() ? passes : WrongUsage(passes.status());
}

absl::StatusOr<Contents> Decode(std::string bytes, const Options& options) {
  if (arrays::IsNpy(bytes) || arrays::IsPng(bytes) || arrays::IsJpeg(bytes)) {
    return Diagnostic({}, options.file + " holds an array, not a program")
        .Help("name a .hd file, and give the array as `NAME=" + options.file +
              "`")
        .status();
  }
  const bool is_binary = IsSerialized(bytes);
  if (!is_binary && !IsFunctionText(bytes)) {
    return Parse({options.file, std::move(bytes)},
                 {.defines = options.defines});
  }
  if (!options.defines.empty()) {
    return ErrorAt({}, options.file + " is IR, and has no `const` for -D");
  }
  if (!is_binary) {
    return ParseFunction({options.file, std::move(bytes)});
  }
  HEDDLE_ASSIGN_OR_RETURN(FileContents contents,
                          Deserialize(bytes, options.file));
  if (auto* module = std::get_if<Module>(&contents)) {
    return std::move(*module);
  }
  if (auto* function = std::get_if<Function>(&contents)) {
    return std::move(*function);
  }
  return ErrorAt({}, options.file + " holds a schedule, and no kernel");
}

// A function is one kernel under one schedule.
absl::Status CheckChoices(const Function& function, const Options& options) {
  if (!options.kernel.empty() && options.kernel != function.name) {
    return ErrorAt(
        {}, absl::StrCat(options.file, " holds the function `", function.name,
                         "`, not `", options.kernel, "`"));
  }
  if (!options.schedule.empty() && options.schedule != "auto") {
    return Diagnostic({}, options.file +
                              " is loop IR, whose schedule has been applied")
        .Help("leave out -s")
        .status();
  }
  return absl::OkStatus();
}

}  // namespace

CompileOptions CompileOptionsOf(const Options& options) {
  return {.target = options.target,
          .strict = options.strict,
          .passes = ChosenPasses(options).value(),
          .sizes = options.sizes};
}

absl::StatusOr<std::vector<Pass>> PassesOfTarget(const Options& options) {
  if (options.target == kInterpreterTarget) {
    return std::vector<Pass>();
  }
  const auto backend = CreateBackend(options.target);
  if (backend.ok()) {
    return (*backend)->passes();
  }
  return WrongUsage(absl::InvalidArgumentError(
      absl::StrCat(backend.status().message(), "\nhelp: `", kInterpreterTarget,
                   "` is the reference interpreter; see `heddle targets`")));
}

absl::StatusOr<std::string> ReadProgramFile(const std::string& path) {
  absl::StatusOr<std::string> bytes = arrays::ReadFile(path, kMaxFileBytes);
  if (!bytes.ok()) {
    return ErrorAt(
        {}, absl::StrCat("cannot read ", path, ": ", bytes.status().message()));
  }
  return bytes;
}

absl::StatusOr<arrays::Destination> PrepareProduct(const std::string& path,
                                                   const Options& options) {
  if (std::error_code error;
      std::filesystem::equivalent(path, options.file, error)) {
    return ErrorAt({},
                   absl::StrCat("cannot write ", path,
                                ": it is the input, which this would replace"));
  }
  return arrays::PrepareToWrite(path);
}

absl::StatusOr<Contents> LoadContents(const Options& options) {
  HEDDLE_RETURN_IF_ERROR(ChosenPasses(options).status());
  HEDDLE_ASSIGN_OR_RETURN(std::string bytes, ReadProgramFile(options.file));
  HEDDLE_ASSIGN_OR_RETURN(Contents contents, Decode(std::move(bytes), options));
  if (const auto* function = std::get_if<Function>(&contents)) {
    HEDDLE_RETURN_IF_ERROR(CheckChoices(*function, options));
  } else if (std::get<Module>(contents).kernels.empty()) {
    return ErrorAt({}, options.file + " has no kernel");
  }
  return contents;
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

absl::Status CheckHints(const Program& program, const Options& options) {
  std::vector<std::string> names;
  names.reserve(program.kernel.sizes.size());
  for (Expr size : program.kernel.sizes) {
    names.push_back(size.name());
  }
  for (const Parameter& parameter : program.kernel.parameters) {
    if (parameter.symbol.type().is_integer()) {
      names.push_back(parameter.symbol.name());
    }
  }
  for (const auto& [name, value] : options.sizes) {
    if (!program.function && std::ranges::count(names, name) == 0) {
      return Diagnostic({}, "the kernel has no size `" + name + "`")
          .Suggest(name, names)
          .status();
    }
  }
  return absl::OkStatus();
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
