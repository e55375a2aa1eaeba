#include "heddle/backends/cuda/api.h"

#include <cstdio>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/runtime/shared_library.h"

// cuda.h turns a name into that of its present version, as cuMemAlloc_v2.
#define HEDDLE_QUOTE(symbol) #symbol
#define HEDDLE_VERSIONED(symbol) HEDDLE_QUOTE(symbol)

namespace heddle::cuda {
namespace {

absl::StatusCode KindOf(CUresult code) {
  switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return absl::StatusCode::kResourceExhausted;
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
      return absl::StatusCode::kInternal;
    default:
      return absl::StatusCode::kUnknown;
  }
}

std::string_view HelpFor(CUresult code) {
  switch (code) {
    case CUDA_ERROR_NOT_INITIALIZED:
      return "\nhelp: CUDA does not work in a process that was forked after "
             "it started";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return "\nhelp: the driver is older than the NVRTC that compiled the "
             "kernel; HEDDLE_NVRTC_LIBRARY names another NVRTC";
    default:
      return "";
  }
}

absl::StatusOr<Api> Load() {
  const std::string name = "libcuda.so.1";
  SharedLibrary library("the CUDA driver", "HEDDLE_CUDA_LIBRARY", {&name, 1});
  Api api;
#define HEDDLE_FIND(name) library.Find(api.name, HEDDLE_VERSIONED(cu##name));
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_FIND)
#undef HEDDLE_FIND
  if (!library.status().ok()) {
    return library.status();
  }
  return api;
}

}  // namespace

absl::Status Api::Check(CUresult code, std::string_view call) const {
  if (code == CUDA_SUCCESS) {
    return absl::OkStatus();
  }
  const char* name = nullptr;
  const char* meaning = nullptr;
  const bool is_known = GetErrorName(code, &name) == CUDA_SUCCESS &&
                        GetErrorString(code, &meaning) == CUDA_SUCCESS;
  return absl::Status(
      KindOf(code),
      absl::StrCat("error: CUDA's ", call, " failed with ",
                   is_known ? absl::StrCat(name, " (", code, "): ", meaning)
                            : absl::StrCat("the code ", code),
                   HelpFor(code)));
}

absl::StatusOr<const Api*> InstalledApi() {
  static const absl::NoDestructor<absl::StatusOr<Api>> api(Load());
  if (!api->ok()) {
    return api->status();
  }
  return &**api;
}

void WarnOfFailure(const absl::Status& status) {
  if (!status.ok()) {
    const std::string text(absl::StripPrefix(status.message(), "error: "));
    std::fprintf(stderr, "warning: %s\n", text.c_str());
  }
}

}  // namespace heddle::cuda
