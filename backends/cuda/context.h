// A GPU's primary context, which is the one that CUDA's runtime and other
// libraries use, and the modules that are loaded in it.

#ifndef HEDDLE_BACKENDS_CUDA_CONTEXT_H_
#define HEDDLE_BACKENDS_CUDA_CONTEXT_H_

#include <cuda.h>

#include <memory>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/code.h"
#include "heddle/backends/cuda/hardware.h"
#include "heddle/runtime/plan/recent.h"

// As HEDDLE_CU, with the context current for the call.
#define HEDDLE_CU_IN(context, name, ...) \
  (context).Run([&] { return HEDDLE_CU((context).api(), name, __VA_ARGS__); })

namespace heddle::cuda {

using SharedModule = std::shared_ptr<std::remove_pointer_t<CUmodule>>;

// Thread-safe.
class PrimaryContext {
 public:
  // `handle` has been retained, for as long as the process lasts.
  PrimaryContext(const Api& api, Gpu gpu, CUcontext handle)
      : api_(api), gpu_(std::move(gpu)), handle_(handle) {}

  const Api& api() const { return api_; }
  const Gpu& gpu() const { return gpu_; }
  CUcontext handle() const { return handle_; }

  // Makes it current for `work`, and then gives the thread its own back.
  absl::Status Run(absl::FunctionRef<absl::Status()> work) const;

  // Runs `release` once no queued command can use what it releases.
  void ReleaseWhenIdle(absl::FunctionRef<absl::Status()> release) const;

  // Loads the cubin if the GPU takes it, and otherwise has the driver compile
  // the PTX. The latest modules stay loaded, and are given again.
  absl::StatusOr<SharedModule> Load(const Code& code);

 private:
  absl::Status LoadAnew(const Code& code, CUmodule& module) const;

  const Api& api_;
  const Gpu gpu_;
  CUcontext handle_;
  plan::Recent<SharedModule> modules_;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_CONTEXT_H_
