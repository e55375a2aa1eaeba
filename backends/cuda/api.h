// The functions of CUDA's driver API, as a table. NVIDIA's library fills one at
// run time, so that a program starts without it; the simulator fills another.

#ifndef HEDDLE_BACKENDS_CUDA_API_H_
#define HEDDLE_BACKENDS_CUDA_API_H_

#include <cuda.h>

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define HEDDLE_CUDA_FUNCTIONS(F) \
  F(CtxPopCurrent)               \
  F(CtxPushCurrent)              \
  F(CtxSynchronize)              \
  F(DeviceGet)                   \
  F(DeviceGetAttribute)          \
  F(DeviceGetCount)              \
  F(DeviceGetName)               \
  F(DevicePrimaryCtxRetain)      \
  F(DeviceTotalMem)              \
  F(DriverGetVersion)            \
  F(FuncSetAttribute)            \
  F(GetErrorName)                \
  F(GetErrorString)              \
  F(Init)                        \
  F(LaunchKernel)                \
  F(MemAlloc)                    \
  F(MemFree)                     \
  F(MemcpyDtoHAsync)             \
  F(MemcpyHtoDAsync)             \
  F(ModuleGetFunction)           \
  F(ModuleLoadDataEx)            \
  F(ModuleUnload)                \
  F(PointerGetAttributes)        \
  F(StreamCreate)                \
  F(StreamGetCtx)                \
  F(StreamSynchronize)           \
  F(TensorMapEncodeTiled)

// Calls the table's `cu##name`, and gives its result as a status.
#define HEDDLE_CU(api, name, ...) \
  (api).Check((api).name(__VA_ARGS__), "cu" #name)

namespace heddle::cuda {

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define HEDDLE_DECLARE(name) decltype(&cu##name) name = nullptr;
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE

  // Names the call and the code. A lack of memory is kResourceExhausted, a
  // fault in a kernel kInternal, and any other failure kUnknown.
  absl::Status Check(CUresult code, std::string_view call) const;
};

// That of NVIDIA's driver, which this opens the first time and does not start.
// kUnavailable, in one line, if there is none.
absl::StatusOr<const Api*> InstalledApi();

// For a failure that has no caller to go to: it goes to stderr.
void WarnOfFailure(const absl::Status& status);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_API_H_
