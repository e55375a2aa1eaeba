// What each architecture allows, and which one a function asks for.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_LIMITS_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_LIMITS_H_

#include <cstdint>

#include "heddle/backends/cuda/source/architecture.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

// With all the shared memory that a kernel can opt in to.
gpu::Limits LimitsOf(Architecture architecture);

// How many registers the operands of one instruction may take, in a block of
// so many threads. With more, ptxas fails: spilling cannot help.
int64_t MostOperandRegisters(int64_t threads);

// The least one that can act on all the function's hints. It may still have too
// little shared memory.
Architecture LeastArchitecture(const Function& function);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_LIMITS_H_
