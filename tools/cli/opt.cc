#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "heddle/heddle.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/program.h"

namespace heddle::cli {
namespace {

using Seconds = std::chrono::duration<double>;

absl::Status ListPasses(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(std::vector<Pass> passes, PassesOfTarget(options));
  const std::vector<Pass> registered = RegisteredPasses();
  passes.insert(passes.begin(), registered.begin(), registered.end());
  passes.push_back({.name = std::string(kStandardPasses),
                    .summary = "the passes from `simplify` to `narrow`"});
  std::string text;
  for (const Pass& pass : passes) {
    absl::StrAppendFormat(&text, "%-21s %s\n", pass.name, pass.summary);
  }
  return Print(text);
}

absl::Status CheckDumps(const Options& options,
                        const std::vector<Pass>& passes) {
  std::vector<std::string> names = {"all"};
  for (const Pass& pass : passes) {
    names.push_back(pass.name);
  }
  for (const std::string& name : options.dumps) {
    if (std::ranges::count(names, name) == 0) {
      return WrongUsage(
          Diagnostic({}, absl::StrCat("`--dump-after` names `", name,
                                      "`, which -p does not run"))
              .Suggest(name, names)
              .status());
    }
  }
  return absl::OkStatus();
}

std::string TimeLine(const std::string& name, Seconds time) {
  return absl::StrFormat("%-21s %10.3f ms\n", name, time.count() * 1e3);
}

absl::Status Write(const Function& function, const Program& program,
                   const Options& options) {
  const std::string& path = options.ir_output;
  arrays::FileContents file;
  if (absl::AsciiStrToLower(path).ends_with(".pb")) {
    HEDDLE_ASSIGN_OR_RETURN(file.bytes, Serialize(function));
  } else {
    file.bytes = ToString(function);
  }
  if (path.empty() || path == "-") {
    return Print(file.bytes);
  }
  // Loop IR may be edited in place, but a kernel cannot be had back from it.
  HEDDLE_ASSIGN_OR_RETURN(file.destination,
                          program.function ? arrays::PrepareToWrite(path)
                                           : PrepareProduct(path, options));
  return arrays::WriteFiles({&file, 1});
}

absl::Status Optimize(const Options& options) {
  if (options.list_passes) {
    return ListPasses(options);
  }
  HEDDLE_ASSIGN_OR_RETURN(const Program program, LoadProgram(options));
  CompileOptions compile = CompileOptionsOf(options);
  HEDDLE_RETURN_IF_ERROR(CheckDumps(options, compile.passes));
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoopsOf(program, options));

  std::string times;
  Seconds total(0);
  compile.observer = [&](const Pass& pass, const Function& result,
                         Seconds time) {
    if (options.dumps.contains("all") || options.dumps.contains(pass.name)) {
      Log(absl::StrCat("# after ", pass.name, "\n", ToString(result)));
    }
    times += TimeLine(pass.name, time);
    total += time;
  };
  HEDDLE_ASSIGN_OR_RETURN(function, ApplyPasses(std::move(function), compile));
  if (options.time_passes) {
    Log(times + TimeLine("total", total));
  }
  return Write(function, program, options);
}

}  // namespace

Command OptCommand() {
  return {
      .name = "opt",
      .summary = "runs passes on the loop IR, and prints it",
      .details =
          R"(Reads loop IR, as text or binary, runs the passes of -p and no others, and prints
the result. With no -p it only reads and prints. A kernel is first lowered to
loops, under the schedule `auto` unless -s names one.

The IR is verified when it is read and after each pass. Dumps and times go to
stderr.

  heddle opt examples/blur.hd -s cpu -p simplify -o blur.ir
  heddle opt blur.ir -p unpack,flatten --dump-after unpack
  heddle opt blur.ir -p standard --time -o blur.pb
)",
      .takes = Command::kProgram | Command::kOptimizing,
      .run = Optimize,
  };
}

}  // namespace heddle::cli
