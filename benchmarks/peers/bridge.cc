// Heddle for the comparison's Python, as C functions. Each gives null, or an
// error that lasts until the next call.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_split.h"
#include "dlpack/dlpack.h"
#include "heddle/heddle.h"

namespace heddle {
namespace {

// A kernel, with the arguments that it is to be called with.
struct Bound {
  std::unique_ptr<Executable> executable;
  std::vector<Argument> arguments;
};

const char* ErrorOf(const absl::Status& status) {
  static absl::NoDestructor<std::string> kept;
  return status.ok() ? nullptr : (*kept = status.message()).c_str();
}

using Pairs = std::map<std::string, std::string>;

Pairs Split(const char* text) {
  return absl::StrSplit(text, absl::ByAnyChar("=,"), absl::SkipEmpty());
}

// Calls `work` with what the words say.
absl::Status With(
    const char* text, const char* defines, const char* sizes,
    absl::FunctionRef<absl::Status(const Module&, const CompileOptions&)>
        work) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Module module,
      Parse({"kernel.hd", text}, {.defines = Split(defines)}));
  CompileOptions options;
  for (const auto& [name, value] : Split(sizes)) {
    options.sizes[name] = std::stoll(value);
  }
  return work(module, options);
}

}  // namespace

// From source to machine code. `defines` and `sizes` are as in "M=4,N=8".
extern "C" const char* bridge_compile(const char* text, const char* defines,
                                      const char* sizes, const char* schedule,
                                      Bound** result) {
  return ErrorOf(With(
      text, defines, sizes,
      [&](const Module& module, const CompileOptions& options) -> absl::Status {
        HEDDLE_ASSIGN_OR_RETURN(auto executable,
                                Compile(module, "", schedule, options));
        *result = new Bound{std::move(executable)};
        return absl::OkStatus();
      }));
}

// From source to the schedule that `auto` chooses, with the lowering that
// confirms it.
extern "C" const char* bridge_schedule(const char* text, const char* defines,
                                       const char* sizes) {
  return ErrorOf(With(text, defines, sizes,
                      [](const Module& module, const CompileOptions& options) {
                        const Kernel& kernel = module.kernels[0];
                        return ResolveSchedule(
                                   kernel, Schedule::Auto(kernel.name), options)
                            .status();
                      }));
}

// These three add the next argument.
extern "C" void bridge_tensor(Bound* bound, DLTensor* tensor) {
  bound->arguments.emplace_back(tensor);
}
extern "C" void bridge_integer(Bound* bound, int64_t value) {
  bound->arguments.emplace_back(value);
}
extern "C" void bridge_float(Bound* bound, double value) {
  bound->arguments.emplace_back(value);
}

// The loops are here, since a call from Python takes longer than a small
// kernel does.
extern "C" const char* bridge_call(const Bound* bound, int64_t count) {
  absl::Status status;
  for (; count > 0 && status.ok(); --count) {
    status = bound->executable->Call(bound->arguments);
  }
  return ErrorOf(status);
}

// cblas_sgemm, of a BLAS with 64-bit integers.
using Sgemm = void(int order, int transpose_a, int transpose_b, int64_t m,
                   int64_t n, int64_t k, float alpha, const float* a,
                   int64_t a_stride, const float* b, int64_t b_stride,
                   float beta, float* c, int64_t c_stride);

extern "C" void bridge_sgemm(Sgemm* sgemm, const DLTensor* a, const DLTensor* b,
                             const DLTensor* c, int64_t count) {
  constexpr int kRowMajor = 101;
  constexpr int kNoTranspose = 111;
  const int64_t k = b->shape[0];
  const int64_t n = b->shape[1];
  for (; count > 0; --count) {
    sgemm(kRowMajor, kNoTranspose, kNoTranspose, a->shape[0], n, k, 1,
          static_cast<const float*>(a->data), k,
          static_cast<const float*>(b->data), n, 0,
          static_cast<float*>(c->data), n);
  }
}

}  // namespace heddle
