// Streams, whose commands run as late as they may.

#include <cstddef>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "heddle/backends/cuda/sim_driver/errors.h"
#include "heddle/backends/cuda/sim_driver/simulation.h"

namespace heddle::cuda::sim_driver {
namespace {

CUresult NoStream() {
  return Fail(CUDA_ERROR_INVALID_HANDLE, "that is no stream of this context");
}

CUresult Report(const absl::Status& fault) {
  return fault.ok()
             ? CUDA_SUCCESS
             : Fail(absl::IsOutOfRange(fault) ? CUDA_ERROR_ILLEGAL_ADDRESS
                                              : CUDA_ERROR_LAUNCH_FAILED,
                    fault.message());
}

}  // namespace

Simulation::Stream* Simulation::FindStream(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) {
    return &Current()->streams.front();
  }
  for (Context& context : contexts_) {
    for (Stream& known : context.streams) {
      if (reinterpret_cast<CUstream>(&known) == stream) {
        return &known;
      }
    }
  }
  return nullptr;
}

CUresult Simulation::StreamCreate(CUstream* stream, unsigned flags) {
  if (flags != CU_STREAM_DEFAULT && flags != CU_STREAM_NON_BLOCKING) {
    return Invalid("there is no such flag");
  }
  *stream = reinterpret_cast<CUstream>(&Current()->streams.emplace_back(
      Stream{Current(), flags == CU_STREAM_DEFAULT}));
  return CUDA_SUCCESS;
}

CUresult Simulation::StreamGetCtx(CUstream stream, CUcontext* context) {
  const Stream* found = FindStream(stream);
  if (found == nullptr) {
    return NoStream();
  }
  *context = reinterpret_cast<CUcontext>(found->context);
  return CUDA_SUCCESS;
}

CUresult Simulation::Enqueue(CUstream stream,
                             std::function<absl::Status()> run) {
  Stream* found = FindStream(stream);
  if (found == nullptr || found->context != Current()) {
    return NoStream();
  }
  Current()->commands.push_back({found, std::move(run)});
  return CUDA_SUCCESS;
}

void Simulation::Drain(const Stream* last) {
  Context& context = *Current();
  std::vector<Command> commands = std::exchange(context.commands, {});
  const Stream* const null = &context.streams.front();
  std::set<const Stream*> awaited = {last};
  bool awaits_blocking = false;
  std::vector<bool> runs(commands.size());
  for (size_t i = commands.size(); i-- > 0;) {
    const Stream* stream = commands[i].stream;
    runs[i] = last == nullptr || awaited.contains(stream) ||
              (awaits_blocking && stream->is_blocking);
    if (runs[i] && stream->is_blocking) {
      awaited.insert(null);
      awaits_blocking |= stream == null;
    }
  }
  for (size_t i = 0; i < commands.size(); ++i) {
    if (!runs[i]) {
      context.commands.push_back(std::move(commands[i]));
    } else if (absl::Status& fault = commands[i].stream->fault; fault.ok()) {
      fault = commands[i].run();
    }
  }
}

CUresult Simulation::StreamSynchronize(CUstream stream) {
  Stream* found = FindStream(stream);
  if (found == nullptr || found->context != Current()) {
    return NoStream();
  }
  Drain(found);
  return Report(std::exchange(found->fault, absl::OkStatus()));
}

// A fault stays for its own stream to report too.
CUresult Simulation::CtxSynchronize() {
  Drain(nullptr);
  absl::Status fault;
  for (const Stream& stream : Current()->streams) {
    fault.Update(stream.fault);
  }
  return Report(fault);
}

}  // namespace heddle::cuda::sim_driver
