#include <memory>
#include <string>

#include "absl/status/status.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/outputs.h"

namespace heddle::cli {
namespace {

absl::Status Run(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const std::unique_ptr<Job> job,
                          Job::Create(options, /*repeated=*/false));
  HEDDLE_RETURN_IF_ERROR(job->Call());
  HEDDLE_ASSIGN_OR_RETURN(const std::string verdict, job->Finish());
  return PrintBeside(job->outputs(),
                     Summarize(job->outputs(), job->slots()) + verdict);
}

}  // namespace

Command RunCommand() {
  return {
      .name = "run",
      .summary = "compiles a kernel and runs it once",
      .details =
          R"(Compiles a kernel, under the schedule `auto` unless -s names one, and runs it.

NAME=VALUE gives an input: a number, true or false for a scalar, and a .npy,
PNG or JPEG file for an array. Inputs that are not given are made up. Outputs
and inouts go where -o says, and the rest are summarised. No file is written
unless everything succeeds.

  heddle run examples/blur.hd img=photo.png -s cpu -o out=blurred.png
  heddle run examples/matmul.hd --size M=512 -s cpu --verify
)",
      .takes = Command::kProgram | Command::kData,
      .run = Run,
  };
}

}  // namespace heddle::cli
