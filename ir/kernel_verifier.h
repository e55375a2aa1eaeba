// Checks a kernel that did not come from the frontend, so that the compiler and
// the interpreter can rely on it.

#ifndef HEDDLE_IR_KERNEL_VERIFIER_H_
#define HEDDLE_IR_KERNEL_VERIFIER_H_

#include "absl/status/status.h"
#include "heddle/ir/kernel.h"

namespace heddle {

// Checks what kernel.h and expr.h promise, and the limits of limits.h. Whether
// accesses are in bounds is decided later, as for any kernel. A breach is
// kInvalidArgument, at the nearest location.
absl::Status Verify(const Kernel& kernel);

}  // namespace heddle

#endif  // HEDDLE_IR_KERNEL_VERIFIER_H_
