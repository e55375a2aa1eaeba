// Four warps that multiply matrices together.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_WARPGROUP_H_
#define HEDDLE_BACKENDS_CUDA_SIM_WARPGROUP_H_

#include <cstdint>

#include "heddle/backends/cuda/sim/groups.h"

namespace heddle::cuda::sim {

struct Warpgroup {
  static constexpr int kWarps = 4;

  int agent = -1;  // Reads shared memory for its wgmmas.
  Groups groups;   // Marked by times.
  // The warps that wait for the others, and at which instruction.
  int arrived = 0;
  uint32_t at = 0;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_WARPGROUP_H_
