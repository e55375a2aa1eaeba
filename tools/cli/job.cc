#include "heddle/tools/cli/job.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "heddle/heddle.h"
#include "heddle/kernel_cache.h"
#include "heddle/tools/cli/arguments.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/interface.h"
#include "heddle/tools/cli/verify.h"

namespace heddle::cli {
namespace {

absl::StatusOr<std::unique_ptr<Executable>> Build(const Program& program,
                                                  const Options& options,
                                                  const KernelCache& cache) {
  const CompileOptions compile = CompileOptionsOf(options);
  // The interpreter takes a kernel as written, unless there are passes to try.
  if (!program.function && compile.passes.empty()) {
    return cache.Compile(program.kernel, program.schedule, compile);
  }
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoopsOf(program, options));
  return Compile(std::move(function), compile);
}

}  // namespace

Job::Job(Options options, Program program)
    : options_(std::move(options)),
      program_(std::move(program)),
      slots_(SlotsOf(program_.kernel)) {}

absl::StatusOr<std::unique_ptr<Job>> Job::Prepare(const Options& options,
                                                  bool repeated) {
  HEDDLE_ASSIGN_OR_RETURN(Program program, LoadProgram(options));
  if (program.function) {
    HEDDLE_ASSIGN_OR_RETURN(program.kernel, InterfaceOf(*program.function));
  }
  std::unique_ptr<Job> job(new Job(options, std::move(program)));
  const auto& [kernel, schedule, function] = job->program_;
  HEDDLE_ASSIGN_OR_RETURN(job->options_.sizes,
                          FillSlots(kernel, options, job->slots_));
  if (!function) {  // A function checks for itself, in its own words.
    HEDDLE_RETURN_IF_ERROR(CheckInputs(kernel, job->slots_));
  }
  HEDDLE_ASSIGN_OR_RETURN(job->outputs_,
                          PlanOutputs(options.outputs, job->slots_));
  job->arguments_ = ArgumentsOf(job->slots_);
  if (repeated || options.verify) {
    HEDDLE_ASSIGN_OR_RETURN(job->initial_, Fork(job->slots_));
  }
  job->is_repeated_ = repeated;
  return job;
}

absl::StatusOr<std::unique_ptr<Job>> Job::Create(const Options& options,
                                                 bool repeated) {
  HEDDLE_ASSIGN_OR_RETURN(std::unique_ptr<Job> job, Prepare(options, repeated));
  const auto start = std::chrono::steady_clock::now();
  HEDDLE_ASSIGN_OR_RETURN(
      std::unique_ptr<Executable> executable,
      Build(job->program_, job->options_,
            repeated ? KernelCache("") : KernelCache::Default()));
  job->compile_seconds_ =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  if (job->program_.function && options.target != kInterpreterTarget) {
    BlameCrashesOnIr();
  }
  HEDDLE_RETURN_IF_ERROR(job->Use(std::move(executable)));
  return job;
}

absl::Status Job::Use(std::shared_ptr<Executable> executable) {
  executable_ = std::move(executable);
  const auto queue = plan::QueueOf(*executable_);
  return queue && is_repeated_ && on_device_.empty() ? MoveTo(*queue)
                                                     : absl::OkStatus();
}

absl::Status Job::MoveTo(plan::Queue& queue) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].array == nullptr) {
      continue;
    }
    const Tensor& host = slots_[i].tensor;
    HEDDLE_ASSIGN_OR_RETURN(const plan::DeviceTensor tensor,
                            queue.NewTensor(host.dtype(), host.shape()));
    HEDDLE_RETURN_IF_ERROR(tensor.CopyFrom(host.bytes()));
    arguments_[i] = tensor.get();
    on_device_.emplace(i, tensor);
  }
  return absl::OkStatus();
}

absl::Status Job::Call() const {
  absl::Status status = executable_->Call(arguments_);
  // Nothing proves that loop IR is safe, so what a simulator finds is its
  // fault.
  return program_.function && absl::IsInternal(status)
             ? absl::InvalidArgumentError(status.message())
             : status;
}

absl::Status Job::Rewind() const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].Is(Array::Role::kInout)) {
      continue;
    }
    const std::span<const std::byte> first = initial_[i].tensor.bytes();
    if (on_device_.contains(i)) {
      HEDDLE_RETURN_IF_ERROR(on_device_.at(i).CopyFrom(first));
    } else {
      std::ranges::copy(first, slots_[i].tensor.bytes().begin());
    }
  }
  return absl::OkStatus();
}

absl::Status Job::Fetch() const {
  for (const auto& [i, tensor] : on_device_) {
    if (slots_[i].is_result()) {
      HEDDLE_RETURN_IF_ERROR(tensor.CopyTo(slots_[i].tensor.bytes()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Job::Finish() const {
  HEDDLE_RETURN_IF_ERROR(Fetch());
  std::string verdict;
  if (options_.verify) {
    HEDDLE_ASSIGN_OR_RETURN(
        verdict,
        program_.function
            ? Verify(*program_.function, options_.strict, initial_, slots_)
            : Verify(program_.kernel, options_.strict, initial_, slots_));
  }
  HEDDLE_RETURN_IF_ERROR(WriteOutputs(outputs_, slots_));
  return verdict;
}

}  // namespace heddle::cli
