// Feeds a kernel's parameters and statements to the builder.

#ifndef HEDDLE_FRONTEND_KERNEL_ELABORATOR_H_
#define HEDDLE_FRONTEND_KERNEL_ELABORATOR_H_

#include "absl/status/statusor.h"
#include "heddle/frontend/evaluator.h"
#include "heddle/frontend/expander.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/kernel.h"

namespace heddle::frontend {

// `scope` is the kernel's own, and gets its parameters and top-level names.
absl::StatusOr<Kernel> ElaborateKernel(const syntax::Kernel& kernel,
                                       Expander& expander, Evaluator& evaluator,
                                       Scope& scope);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_KERNEL_ELABORATOR_H_
