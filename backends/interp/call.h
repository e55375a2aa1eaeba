// Checks a call's arguments against a kernel's signature.

#ifndef HEDDLE_BACKENDS_INTERP_CALL_H_
#define HEDDLE_BACKENDS_INTERP_CALL_H_

#include <span>

#include "absl/status/statusor.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/backends/interp/view.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"
#include "heddle/runtime/argument.h"

namespace heddle::interp {

struct CheckedCall {
  ExprMap<Value> values;  // Of the sizes and the scalar parameters.
  // Every array, by its symbol. Those with no argument have no data.
  ExprMap<View> arrays;
};

// `arguments` has the outputs only if `with_outputs`.
absl::StatusOr<CheckedCall> CheckCall(const Kernel& kernel,
                                      std::span<const Argument> arguments,
                                      bool with_outputs);

// Evaluates arithmetic on the variables in `values`, which serves as the memo.
absl::StatusOr<Value> EvaluateArithmetic(Expr e, ExprMap<Value>& values);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_CALL_H_
