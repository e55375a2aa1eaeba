#include <algorithm>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "heddle/heddle.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/program.h"
#include "heddle/tools/page/page.h"

namespace heddle::cli {
namespace {

// A hint for a scalar is its value in the call.
Options CallOptions(const Program& program, Options options) {
  for (const Parameter& parameter : program.kernel.parameters) {
    if (auto hint = options.sizes.extract(parameter.symbol.name())) {
      options.inputs.push_back({hint.key(), std::to_string(hint.mapped())});
    }
  }
  return options;
}

absl::Status WritePage(const Program& program, const Options& options) {
  if (program.function) {
    return ErrorAt({}, options.file + " is loop IR, and a page needs a kernel");
  }
  HEDDLE_ASSIGN_OR_RETURN(auto destination,
                          PrepareProduct(options.html, options));
  const auto job =
      Job::Prepare(CallOptions(program, options), /*repeated=*/false);
  HEDDLE_ASSIGN_OR_RETURN(
      std::string text,
      job.ok()
          ? page::Render(program.kernel, program.schedule,
                         CompileOptionsOf(options), (*job)->options().sizes,
                         ArgumentsOf((*job)->slots()))
          : page::Render(program.kernel, program.schedule,
                         CompileOptionsOf(options), {}, job.status()));
  return arrays::WriteFiles({{{std::move(destination), std::move(text)}}});
}

absl::Status ShowStage(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Program program, LoadProgram(options));
  HEDDLE_RETURN_IF_ERROR(CheckHints(program, options));
  if (!options.html.empty()) {
    return WritePage(program, options);
  }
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

--html writes them all as one page, with a graph of the stages. It runs the
kernel on made-up inputs, to count each stage's size and recomputation.

  heddle show examples/matmul.hd -s cpu --stage asm
)",
      .takes = Command::kProgram | Command::kStage | Command::kHints,
      .run = ShowStage,
  };
}

}  // namespace heddle::cli
