// The simulated driver's codes, and what it has to say about them.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_DRIVER_ERRORS_H_
#define HEDDLE_BACKENDS_CUDA_SIM_DRIVER_ERRORS_H_

#include <cuda.h>

#include <string_view>

namespace heddle::cuda::sim_driver {

// Returns `code`. Until this thread's next failure, that stands for `cause`.
CUresult Fail(CUresult code, std::string_view cause);

inline CUresult Invalid(std::string_view cause) {
  return Fail(CUDA_ERROR_INVALID_VALUE, cause);
}

CUresult GetErrorName(CUresult code, const char** name);
CUresult GetErrorString(CUresult code, const char** text);

}  // namespace heddle::cuda::sim_driver

#endif  // HEDDLE_BACKENDS_CUDA_SIM_DRIVER_ERRORS_H_
