// The machine's own cuBLAS, opened at run time. It works on the null stream of
// the first GPU's primary context.

#ifndef HEDDLE_BENCHMARKS_CUDA_CUBLAS_H_
#define HEDDLE_BENCHMARKS_CUDA_CUBLAS_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"

namespace heddle {

class Cublas {
 public:
  // HEDDLE_CUBLAS_LIBRARY may name the file.
  static absl::StatusOr<std::unique_ptr<Cublas>> Open();

  // Queues c = a b, or a b' if `transposes`, summed in f32. The matrices are
  // square, dense, and all of f32 or all of bf16.
  absl::Status Multiply(const DLTensor& a, const DLTensor& b, bool transposes,
                        const DLTensor& c) const;

 private:
  void* handle_ = nullptr;
  int (*gemm_)(void* handle, int transpose_a, int transpose_b, int m, int n,
               int k, const float* alpha, const void* a, int a_type,
               int a_stride, const void* b, int b_type, int b_stride,
               const float* beta, void* c, int c_type, int c_stride,
               int compute_type, int algorithm) = nullptr;
};

}  // namespace heddle

#endif  // HEDDLE_BENCHMARKS_CUDA_CUBLAS_H_
