// Writes a kernel in C++ and interprets it, with no LLVM linked.

#include <array>
#include <cstdint>
#include <iostream>
#include <vector>

#include "heddle/backends/interp/interpreter.h"
#include "heddle/frontend/dsl.h"
#include "heddle/runtime/typed_tensor.h"

namespace {

heddle::dsl::Kernel RunningTotals() {
  using namespace heddle::dsl;
  Kernel totals("totals");
  Var n("N"), i("i"), k("k");
  Array a = totals.Input("a", i32, {n});
  Array out = totals.Output("out", i32, {n});
  out(i) = Sum(k.In(0, i + 1), a(k));
  return totals;
}

}  // namespace

int main() {
  const absl::StatusOr<heddle::Module> module = RunningTotals().Build();
  std::array<int32_t, 4> a = {3, 1, 4, 1};
  std::array<int32_t, 4> out = {};
  heddle::TensorView<int32_t, 1> views[] = {
      heddle::TensorView(a.data(), {4}), heddle::TensorView(out.data(), {4})};
  DLTensor tensors[] = {views[0].ToDlpack(), views[1].ToDlpack()};
  const std::vector<heddle::Argument> arguments = {&tensors[0], &tensors[1]};
  const absl::Status status =
      module.ok() ? heddle::interp::Run(module->kernels[0], arguments)
                  : module.status();
  std::cout << status << ": " << out[3] << "\n";
  return status.ok() && out == std::array<int32_t, 4>{3, 4, 8, 9} ? 0 : 1;
}
