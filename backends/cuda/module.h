// A plan's kernels, as CUDA launches them.

#ifndef HEDDLE_BACKENDS_CUDA_MODULE_H_
#define HEDDLE_BACKENDS_CUDA_MODULE_H_

#include <cuda.h>

#include <bit>
#include <memory>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/context.h"
#include "heddle/runtime/plan/driver.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::cuda {

inline CUdeviceptr PointerTo(plan::Address address) {
  return std::bit_cast<CUdeviceptr>(address.memory) + address.offset;
}

// The plan and the context outlive the result.
absl::StatusOr<std::unique_ptr<plan::Module>> LoadModule(
    const plan::Plan& plan, PrimaryContext& context, CUstream stream);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_MODULE_H_
