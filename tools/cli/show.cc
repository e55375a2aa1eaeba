#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "heddle/heddle.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/program.h"

namespace heddle::cli {
namespace {

absl::Status ShowStage(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Program program, LoadProgram(options));
  HEDDLE_RETURN_IF_ERROR(CheckHints(program, options));
  const CompileOptions compile = CompileOptionsOf(options);
  const absl::StatusOr<std::string> text =
      program.function
          ? Show(*program.function, options.stage, compile)
          : Show(program.kernel, program.schedule, options.stage, compile);
  if (text.ok()) {
    return Print(text->ends_with('\n') ? *text : *text + "\n");
  }
  const auto stages = StageNames(compile);
  const bool is_stage =
      options.stage == "schedule" ||
      (stages.ok() && std::ranges::count(*stages, options.stage) > 0);
  return is_stage ? text.status() : WrongUsage(text.status());
}

}  // namespace

Command ShowCommand() {
  return {
      .name = "show",
      .summary = "prints a kernel at a stage of its compilation",
      .details =
          R"(Prints a kernel, under the schedule `auto` unless -s names one, at a stage:

  schedule the directives, with those that `auto` chooses, ready to paste
  loops    the loops and storage that the schedule gives, in brief
  PASS     the loop IR after that pass; a wrong name lists them
  lowered  the loop IR that the backend gets
  code     what the backend hands to its toolchain: LLVM IR for the CPU
  asm      the machine's instructions

  heddle show examples/matmul.hd -s cpu --stage asm
)",
      .takes = Command::kProgram | Command::kStage | Command::kHints,
      .run = ShowStage,
  };
}

}  // namespace heddle::cli
