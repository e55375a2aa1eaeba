// Where each state space lies among generic addresses.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_WINDOWS_H_
#define HEDDLE_BACKENDS_CUDA_SIM_WINDOWS_H_

#include <cstdint>
#include <initializer_list>

#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

// Global and constant addresses are generic as they stand.
constexpr uint64_t WindowOf(Space space) {
  return space == Space::kGlobal || space == Space::kConst
             ? 0
             : static_cast<uint64_t>(space) << 48;
}

constexpr Space SpaceAt(uint64_t generic) {
  for (const Space space : {Space::kShared, Space::kLocal, Space::kParam}) {
    if (generic >> 32 == WindowOf(space) >> 32) {
      return space;
    }
  }
  return Space::kGlobal;
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_WINDOWS_H_
