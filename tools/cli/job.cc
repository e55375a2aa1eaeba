#include "heddle/tools/cli/job.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "heddle/heddle.h"
#include "heddle/tools/cli/arguments.h"
#include "heddle/tools/cli/verify.h"

namespace heddle::cli {

Job::Job(const Options& options, Program program)
    : options_(options),
      program_(std::move(program)),
      slots_(SlotsOf(program_.kernel)) {}

absl::StatusOr<std::unique_ptr<Job>> Job::Create(const Options& options,
                                                 bool repeated) {
  HEDDLE_ASSIGN_OR_RETURN(Program program, LoadProgram(options));
  std::unique_ptr<Job> job(new Job(options, std::move(program)));
  const auto& [kernel, schedule, function] = job->program_;
  HEDDLE_RETURN_IF_ERROR(FillSlots(kernel, options, job->slots_));
  HEDDLE_ASSIGN_OR_RETURN(job->outputs_,
                          PlanOutputs(options.outputs, job->slots_));
  job->arguments_ = ArgumentsOf(job->slots_);
  if (repeated || options.verify) {
    HEDDLE_ASSIGN_OR_RETURN(job->initial_, Fork(job->slots_));
  }

  const auto start = std::chrono::steady_clock::now();
  HEDDLE_ASSIGN_OR_RETURN(job->executable_,
                          Compile(kernel, schedule, CompileOptionsOf(options)));
  job->compile_seconds_ =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  return job;
}

void Job::Rewind() const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].Is(Array::Role::kInout)) {
      std::ranges::copy(initial_[i].tensor.bytes(),
                        slots_[i].tensor.bytes().begin());
    }
  }
}

absl::StatusOr<std::string> Job::Finish() const {
  std::string verdict;
  if (options_.verify) {
    HEDDLE_ASSIGN_OR_RETURN(
        verdict, Verify(program_.kernel, options_.strict, initial_, slots_));
  }
  HEDDLE_RETURN_IF_ERROR(WriteOutputs(outputs_, slots_));
  return verdict;
}

}  // namespace heddle::cli
