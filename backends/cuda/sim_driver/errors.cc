#include "heddle/backends/cuda/sim_driver/errors.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/strip.h"

namespace heddle::cuda::sim_driver {
namespace {

#define HEDDLE_NAMED(code) {code, #code}
constexpr std::pair<CUresult, const char*> kCodes[] = {
    HEDDLE_NAMED(CUDA_SUCCESS),
    HEDDLE_NAMED(CUDA_ERROR_INVALID_VALUE),
    HEDDLE_NAMED(CUDA_ERROR_OUT_OF_MEMORY),
    HEDDLE_NAMED(CUDA_ERROR_NOT_INITIALIZED),
    HEDDLE_NAMED(CUDA_ERROR_INVALID_DEVICE),
    HEDDLE_NAMED(CUDA_ERROR_INVALID_CONTEXT),
    HEDDLE_NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
    HEDDLE_NAMED(CUDA_ERROR_INVALID_PTX),
    HEDDLE_NAMED(CUDA_ERROR_INVALID_HANDLE),
    HEDDLE_NAMED(CUDA_ERROR_NOT_FOUND),
    HEDDLE_NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
    HEDDLE_NAMED(CUDA_ERROR_LAUNCH_FAILED),
    HEDDLE_NAMED(CUDA_ERROR_NOT_SUPPORTED),
};
#undef HEDDLE_NAMED

thread_local CUresult last_code = CUDA_SUCCESS;
thread_local std::string last_cause;

}  // namespace

CUresult Fail(CUresult code, std::string_view cause) {
  last_cause = absl::StripPrefix(cause, "error: ");
  return last_code = code;
}

CUresult GetErrorName(CUresult code, const char** name) {
  *name = nullptr;
  for (const auto& [known, text] : kCodes) {
    *name = known == code ? text : *name;
  }
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult GetErrorString(CUresult code, const char** text) {
  const CUresult result = GetErrorName(code, text);
  if (code == last_code && code != CUDA_SUCCESS) {
    *text = last_cause.c_str();
  }
  return result;
}

}  // namespace heddle::cuda::sim_driver
