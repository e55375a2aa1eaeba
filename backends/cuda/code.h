// The kernels of an artifact, as the compiler leaves them for the runtime.

#ifndef HEDDLE_BACKENDS_CUDA_CODE_H_
#define HEDDLE_BACKENDS_CUDA_CODE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/source/entry.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::cuda {

struct Code {
  // Refuses code that does not suit the plan's kernels.
  static absl::StatusOr<Code> Of(const plan::Plan& plan);
  std::string Serialize() const;

  std::string ptx;
  std::string cubin;                         // May be empty.
  std::vector<std::vector<TensorMap>> maps;  // For each kernel.
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_CODE_H_
