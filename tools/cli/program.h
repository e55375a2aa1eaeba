// The source file that a command names, and what the command chose from it.

#ifndef HEDDLE_TOOLS_CLI_PROGRAM_H_
#define HEDDLE_TOOLS_CLI_PROGRAM_H_

#include "absl/status/statusor.h"
#include "heddle/heddle.h"
#include "heddle/tools/cli/options.h"

namespace heddle::cli {

CompileOptions CompileOptionsOf(const Options& options);

// Checks the target's name too.
absl::StatusOr<Module> LoadModule(const Options& options);

struct Program {
  Kernel kernel;
  Schedule schedule;
};

absl::StatusOr<Program> LoadProgram(const Options& options);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_PROGRAM_H_
