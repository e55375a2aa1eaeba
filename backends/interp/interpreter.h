// The reference: runs a kernel as written, sharing no analysis with the
// compiler. Floats behave as under --strict.

#ifndef HEDDLE_BACKENDS_INTERP_INTERPRETER_H_
#define HEDDLE_BACKENDS_INTERP_INTERPRETER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/runtime/argument.h"

namespace heddle::interp {

// Checks the arguments, then runs. Errors are as for Executable::Call.
absl::Status Run(const Kernel& kernel, std::span<const Argument> arguments);

// The shapes that the outputs must have, in written order. `inputs` has the
// arguments of the other parameters, which are checked as by Run.
absl::StatusOr<std::vector<std::vector<int64_t>>> OutputShapes(
    const Kernel& kernel, std::span<const Argument> inputs);

// A number for one of a kernel's sizes or scalar parameters.
struct Binding {
  Expr variable;
  Argument value;
};

// Evaluates a size in an array's shape, or an assumption (to 0 or 1). Fails if
// a variable in it has no binding, or a number does not fit its variable.
absl::StatusOr<int64_t> EvaluateSize(Expr size,
                                     std::span<const Binding> bindings);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_INTERPRETER_H_
