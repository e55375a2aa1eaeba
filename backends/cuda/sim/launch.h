// How a kernel is to run.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_LAUNCH_H_
#define HEDDLE_BACKENDS_CUDA_SIM_LAUNCH_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace heddle::cuda::sim {

struct Launch {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  size_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;  // Kernel::parameter_bytes of them.
  // A warp that goes round loops more often than this is a fault.
  int64_t max_iterations = std::numeric_limits<int64_t>::max();
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_LAUNCH_H_
