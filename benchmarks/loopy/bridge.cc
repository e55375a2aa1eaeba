// Heddle for compare.py, as C functions. Each gives null, or an error that
// lasts until the next call.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "dlpack/dlpack.h"
#include "heddle/backends/opencl/device.h"
#include "heddle/heddle.h"
#include "heddle/library.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle {
namespace {

const char* Keep(std::string text) {
  static absl::NoDestructor<std::string> kept;
  return (*kept = std::move(text)).c_str();
}

const char* ErrorOf(const absl::Status& status) {
  return status.ok() ? nullptr : Keep(std::string(status.message()));
}

CompileOptions Options() { return {.target = "opencl"}; }

absl::StatusOr<Function> LoopsOf(const char* text) {
  HEDDLE_ASSIGN_OR_RETURN(const Module module, Parse({"kernel.hd", text}));
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel, FindKernel(module, ""));
  HEDDLE_ASSIGN_OR_RETURN(const Schedule schedule,
                          FindSchedule(module, *kernel, "tiled"));
  return LowerToLoops(*kernel, schedule, Options());
}

absl::Status WriteSource(const char* text, const char*& source) {
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoopsOf(text));
  HEDDLE_ASSIGN_OR_RETURN(std::string code,
                          Show(std::move(function), "code", Options()));
  source = Keep(std::move(code));
  return absl::OkStatus();
}

absl::Status Load(const char* text, cl_command_queue queue,
                  Executable*& result) {
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoopsOf(text));
  HEDDLE_ASSIGN_OR_RETURN(const Artifact artifact,
                          CompileArtifact(std::move(function), Options()));
  HEDDLE_ASSIGN_OR_RETURN(const auto ours, opencl::UseQueue(queue));
  HEDDLE_ASSIGN_OR_RETURN(auto executable, ours->Load(artifact));
  result = executable.release();
  return absl::OkStatus();
}

}  // namespace

// From the text of one kernel with a schedule `tiled`, to OpenCL C.
extern "C" const char* bridge_source(const char* text, const char** source) {
  return ErrorOf(WriteSource(text, *source));
}

extern "C" const char* bridge_load(const char* text, cl_command_queue queue,
                                   Executable** result) {
  return ErrorOf(Load(text, queue, *result));
}

// On dense arrays of f32. `shapes` has each one's rank, and then its extents.
extern "C" const char* bridge_call(const Executable* executable, int count,
                                   void* const* buffers, int64_t* shapes) {
  std::vector<DLTensor> tensors(count);
  std::vector<Argument> arguments(count);
  for (int i = 0; i < count; ++i) {
    const auto rank = static_cast<int32_t>(*shapes++);
    tensors[i] = {buffers[i], {kDLOpenCL, 0}, rank, {kDLFloat, 32, 1}, shapes};
    arguments[i] = &tensors[i];
    shapes += rank;
  }
  return ErrorOf(executable->Call(arguments));
}

}  // namespace heddle
