// Decodes a kernel, with the functions and variables that it uses.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_LINK_H_
#define HEDDLE_BACKENDS_CUDA_SIM_LINK_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/sim/machine.h"
#include "heddle/backends/cuda/sim/syntax.h"

namespace heddle::cuda::sim {

// `addresses` has those of the global and constant variables. The kernel keeps
// `module` alive.
absl::StatusOr<Kernel> Link(const Syntax& syntax, const Routine& entry,
                            std::span<const uint64_t> addresses,
                            std::shared_ptr<const void> module);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_LINK_H_
