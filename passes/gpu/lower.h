// Lowering for devices that run blocks of threads.

#ifndef HEDDLE_PASSES_GPU_LOWER_H_
#define HEDDLE_PASSES_GPU_LOWER_H_

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// `function` has been through the standard pipeline, and shares its context
// with the result. A block or a `shared` buffer beyond the limits is refused,
// by the name of the loop or the buffer.
absl::StatusOr<Program> Lower(const Function& function, const Limits& limits);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_LOWER_H_
