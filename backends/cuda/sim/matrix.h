// What the instructions that a whole warp runs together have in common.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MATRIX_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MATRIX_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/memories.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {

// The value that all lanes must share. None after a fault, which names `what`.
std::optional<uint64_t> Uniform(Warp& warp, const Lanes<uint64_t>& values,
                                std::string_view what);

// An address in shared memory, which may be a generic one.
Address TakeSharedAddress(Decoder& d);
// As Memories::Reach, but a generic address outside shared memory is a fault.
bool ReachShared(Warp& warp, const Request& request,
                 const Lanes<uint64_t>& addresses, Lanes<std::byte*>& bytes);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MATRIX_H_
