#include "heddle/benchmarks/cuda/cublas.h"

#include <memory>
#include <string>
#include <vector>

#include "heddle/runtime/shared_library.h"

namespace heddle {
namespace {

// From cublas_api.h and library_types.h.
constexpr int kRealF32 = 0;
constexpr int kRealBf16 = 14;
constexpr int kComputeF32 = 68;
constexpr int kDefaultAlgorithm = -1;

absl::Status Check(int code, const std::string& call) {
  return code == 0 ? absl::OkStatus()
                   : absl::UnknownError("error: " + call +
                                        " failed with the status " +
                                        std::to_string(code));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Open() {
  const std::vector<std::string> names = {"libcublas.so.13", "libcublas.so.12",
                                          "/usr/local/cuda/lib64/libcublas.so",
                                          "libcublas.so"};
  SharedLibrary library("cuBLAS", "HEDDLE_CUBLAS_LIBRARY", names);
  auto cublas = std::make_unique<Cublas>();
  int (*create)(void** handle) = nullptr;
  library.Find(create, "cublasCreate_v2");
  library.Find(cublas->gemm_, "cublasGemmEx");
  absl::Status status = library.status();
  if (status.ok()) {
    status = Check(create(&cublas->handle_), "cublasCreate");
  }
  if (!status.ok()) {
    return status;
  }
  return cublas;
}

absl::Status Cublas::Multiply(const DLTensor& a, const DLTensor& b,
                              bool transposes, const DLTensor& c) const {
  const auto n = static_cast<int>(a.shape[0]);
  const int type = a.dtype.code == kDLBfloat ? kRealBf16 : kRealF32;
  const float one = 1;
  const float zero = 0;
  // Its matrices go by columns, so it is asked for c' = b' a'.
  return Check(gemm_(handle_, transposes ? 1 : 0, 0, n, n, n, &one, b.data,
                     type, n, a.data, type, n, &zero, c.data, type, n,
                     kComputeF32, kDefaultAlgorithm),
               "cublasGemmEx");
}

}  // namespace heddle
