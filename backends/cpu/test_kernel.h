// Builds flattened loop IR by hand, with its data, and runs it both ways.

#ifndef HEDDLE_BACKENDS_CPU_TEST_KERNEL_H_
#define HEDDLE_BACKENDS_CPU_TEST_KERNEL_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/function.h"
#include "heddle/testing/guarded_tensor.h"

namespace heddle::cpu {

using Values = std::vector<interp::Value>;

// `pointer[index]`, in the lanes where `mask` holds, or in all.
Expr Get(Expr pointer, Scalar element, Expr index, Expr mask = {});
Store Put(Expr pointer, Expr index, Expr value, Expr mask = {});
// `base`, `base + stride`, and so on; for one lane, a scalar.
Expr Lanes(Expr base, int64_t stride, int lanes);

// The numbers from `first` on, cast to the type.
Values Count(Scalar element, int64_t first, int64_t size);

// Those of the targets that can run here.
std::vector<std::string> Runnable(const std::vector<std::string>& targets);

class TestKernel {
 public:
  // How a compiled result may differ from the interpreter's.
  struct Tolerance {
    double ulps = 0;
    bool zero_sign = false;
  };

  TestKernel();

  Context& context() { return *function_.context; }
  Function& function() { return function_; }
  Expr Index(int64_t value) { return context().Index(value); }

  // Adds a rank-1 `inout` parameter, and returns the pointer to its data.
  Expr Array(std::string name, Scalar element, Values values,
             Tolerance tolerance);
  Expr Array(std::string name, Scalar element, Values values);
  // Adds a scalar parameter, whose value the compiler cannot see.
  Expr Opaque(int64_t value);
  void Add(Stmt stmt) { function_.body.push_back(std::move(stmt)); }

  // Runs compiled code twice, on fresh copies of the arrays: with a guard page
  // before each, and then with one after.
  absl::Status Run(std::string_view target = "cpu");
  Values Result(Expr pointer) const;

  // Describes the first elements that differ from the interpreter's, if any.
  std::string Differences(std::string_view target = "cpu");

  std::string Show(std::string_view target, Listing listing) const;

 private:
  struct Parameter {
    Expr pointer;  // No expression for a scalar.
    Scalar element = Scalar::kI64;
    Values values;
    Tolerance tolerance;
    std::unique_ptr<test::GuardedTensor> tensor;
  };

  std::vector<Argument> FreshArguments(bool guard_before);

  Function function_;
  std::vector<Parameter> parameters_;
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_TEST_KERNEL_H_
