// What the commands that call a kernel share: its code and its arguments.

#ifndef HEDDLE_TOOLS_CLI_JOB_H_
#define HEDDLE_TOOLS_CLI_JOB_H_

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/runtime/executable.h"
#include "heddle/runtime/plan/queue.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/outputs.h"
#include "heddle/tools/cli/program.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

class Job {
 public:
  // With `repeated`, Rewind may be called, the arrays of a kernel for a device
  // stay there until Finish, and the cache of kernels is left alone.
  static absl::StatusOr<std::unique_ptr<Job>> Create(const Options& options,
                                                     bool repeated);

  // The same, but it compiles nothing, and touches no device.
  static absl::StatusOr<std::unique_ptr<Job>> Prepare(const Options& options,
                                                      bool repeated);
  // Makes that what Call calls.
  absl::Status Use(std::shared_ptr<Executable> executable);

  absl::Status Call() const;

  // After a call: brings the results to the slots, if they are on a device.
  absl::Status Fetch() const;

  // Gives the inouts the values that they had at first.
  absl::Status Rewind() const;

  // After a call: verifies if asked to, and then writes the outputs. Returns
  // what to tell the user of the verification.
  absl::StatusOr<std::string> Finish() const;

  // With the values of all sizes and integer scalars.
  const Options& options() const { return options_; }
  const Program& program() const { return program_; }
  std::span<const Slot> slots() const { return slots_; }
  std::span<const Argument> arguments() const { return arguments_; }
  std::span<const Output> outputs() const { return outputs_; }
  double compile_seconds() const { return compile_seconds_; }

 private:
  Job(Options options, Program program);

  absl::Status MoveTo(plan::Queue& queue);

  Options options_;
  Program program_;
  std::vector<Slot> slots_;
  std::vector<Slot> initial_;  // A fork from before any call, if one is needed.
  std::vector<Argument> arguments_;
  std::map<size_t, plan::DeviceTensor> on_device_;  // By slot.
  std::vector<Output> outputs_;
  std::shared_ptr<Executable> executable_;
  bool is_repeated_ = false;
  double compile_seconds_ = 0;
};

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_JOB_H_
