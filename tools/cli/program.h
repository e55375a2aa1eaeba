// The file that a command names, and what the command chose from it.

#ifndef HEDDLE_TOOLS_CLI_PROGRAM_H_
#define HEDDLE_TOOLS_CLI_PROGRAM_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/heddle.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/options.h"

namespace heddle::cli {

// Call it after LoadContents or LoadProgram, which check the options.
CompileOptions CompileOptionsOf(const Options& options);

// The passes that the target's backend adds to the standard ones.
absl::StatusOr<std::vector<Pass>> PassesOfTarget(const Options& options);

// The bytes of a file of source or IR. An error names the path.
absl::StatusOr<std::string> ReadProgramFile(const std::string& path);

// arrays::PrepareToWrite, but it refuses to replace the command's FILE.
absl::StatusOr<arrays::Destination> PrepareProduct(const std::string& path,
                                                   const Options& options);

// Kernels and their schedules, or one function of the loop IR.
using Contents = std::variant<Module, Function>;

// Reads source text or IR, told apart by content. Checks the names of the
// target and the passes too.
absl::StatusOr<Contents> LoadContents(const Options& options);

struct Program {
  Kernel kernel;  // If the file holds a function, this has only its name.
  Schedule schedule;
  std::optional<Function> function;
};

absl::StatusOr<Program> LoadProgram(const Options& options);

// Refuses a `--size` that names no size or integer scalar.
absl::Status CheckHints(const Program& program, const Options& options);

// The file's function, or else the loops that the schedule gives. To get what a
// backend takes, pass it to LowerForTarget.
absl::StatusOr<Function> LoopsOf(const Program& program,
                                 const Options& options);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_PROGRAM_H_
