// Gives a kernel a shape that PoCL 7.1 compiles correctly. Its meaning stays
// the same on every driver. source/pocl.h has what concerns only the spelling.

#ifndef HEDDLE_BACKENDS_OPENCL_RESHAPE_H_
#define HEDDLE_BACKENDS_OPENCL_RESHAPE_H_

#include "heddle/passes/gpu/program.h"

namespace heddle::opencl {

void Reshape(gpu::Kernel& kernel, const gpu::Limits& limits);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_RESHAPE_H_
