// NumPy's `.npy` format.

#ifndef HEDDLE_TOOLS_ARRAYS_NPY_H_
#define HEDDLE_TOOLS_ARRAYS_NPY_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/tensor.h"

namespace heddle::arrays {

bool IsNpy(std::string_view file);

// Takes versions 1 to 3, either byte order, and C or Fortran order.
absl::StatusOr<Tensor> DecodeNpy(std::string_view file);

// NumPy has no bf16, so that is written as float32.
absl::StatusOr<std::string> EncodeNpy(const Tensor& tensor);

}  // namespace heddle::arrays

#endif  // HEDDLE_TOOLS_ARRAYS_NPY_H_
