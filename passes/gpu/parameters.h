// Works out what a kernel takes from the host.

#ifndef HEDDLE_PASSES_GPU_PARAMETERS_H_
#define HEDDLE_PASSES_GPU_PARAMETERS_H_

#include <string>

#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// Makes each free variable of the body a parameter, pointers first, and names
// the kernel after `function` and what it writes. A device has no handles, so
// the fields that it reads of them are bound in `out`.
void FindParameters(const std::string& function, Kernel& kernel, Steps& out);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_PARAMETERS_H_
