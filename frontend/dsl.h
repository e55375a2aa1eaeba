// Kernels and schedules, written in C++. docs/cpp.md is the manual.
//
//   using namespace heddle::dsl;
//   Kernel blur("blur");
//   Var H("H"), W("W"), y("y"), x("x");
//   Array img = blur.Input("img", f32, {H, W});
//   Array out = blur.Output("out", f32, {H, W - 2});
//   out(y, x) = (img(y, x) + img(y, x + 1) + img(y, x + 2)) / 3;
//   out.Parallel(y).Vectorize(x, 8);
//   absl::StatusOr<heddle::Module> module = blur.Build();
//
// Writing a kernel only records it, and cannot fail. Build() checks it as the
// parser checks text, and returns the first error with its C++ file and line.

#ifndef HEDDLE_FRONTEND_DSL_H_
#define HEDDLE_FRONTEND_DSL_H_

// IWYU pragma: begin_exports
#include "heddle/frontend/dsl/expr.h"
#include "heddle/frontend/dsl/functions.h"
#include "heddle/frontend/dsl/kernel.h"
#include "heddle/frontend/dsl/stage.h"
// IWYU pragma: end_exports

#endif  // HEDDLE_FRONTEND_DSL_H_
