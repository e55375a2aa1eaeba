// Compiles a scheduled C++ kernel through the pass in serialize.cc, and calls
// it.

#include <array>
#include <iostream>
#include <string>

#include "heddle/heddle.h"
#include "heddle/ir/printer.h"

namespace {

heddle::dsl::Kernel Scale() {
  using namespace heddle::dsl;
  Kernel scale("scale");
  Var n("N"), i("i");
  Array a = scale.Input("a", f32, {n});
  Expr gain = scale.Scalar("gain", f32);
  Array out = scale.Output("out", f32, {n});
  out(i) = gain * a(i);
  out.Vectorize(i, 4).Parallel(i);
  return scale;
}

absl::StatusOr<bool> IsRight() {
  heddle::CompileOptions options;
  HEDDLE_ASSIGN_OR_RETURN(options.passes,
                          heddle::FindPasses({"simplify", "serialize"}));
  std::string with_threads;  // The last pass to leave a parallel loop.
  options.observer = [&](const heddle::Pass& pass,
                         const heddle::Function& function, auto /*time*/) {
    if (ToString(function).find("parallel ") != std::string::npos) {
      with_threads = pass.name;
    }
  };
  HEDDLE_ASSIGN_OR_RETURN(const auto scale,
                          heddle::Compile(Scale(), "", options));
  const std::array<float, 5> a = {1, 2, 3, 4, 5};
  std::array<float, 5> out = {};
  HEDDLE_RETURN_IF_ERROR((*scale)(heddle::TensorView(a.data(), {5}), 2.0F,
                                  heddle::TensorView(out.data(), {5})));
  return with_threads == "simplify" &&
         out == std::array<float, 5>{2, 4, 6, 8, 10};
}

}  // namespace

int main() {
  const absl::StatusOr<bool> is_right = IsRight();
  std::cout << is_right.status() << "\n";
  return is_right.value_or(false) ? 0 : 1;
}
