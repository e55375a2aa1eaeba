// Gives statements, funcs and reductions their meaning.

#ifndef HEDDLE_BACKENDS_INTERP_MACHINE_H_
#define HEDDLE_BACKENDS_INTERP_MACHINE_H_

#include "absl/status/status.h"
#include "heddle/backends/interp/call.h"
#include "heddle/ir/kernel.h"

namespace heddle::interp {

// Recurses as deeply as the kernel's expressions and funcs nest.
absl::Status Execute(const Kernel& kernel, CheckedCall call);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_MACHINE_H_
