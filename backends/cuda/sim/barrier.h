// The sixteen barriers of a block.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_BARRIER_H_
#define HEDDLE_BACKENDS_CUDA_SIM_BARRIER_H_

#include <array>
#include <cstdint>
#include <vector>

#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/program.h"

namespace heddle::cuda::sim {

class Barriers {
 public:
  enum Kind : uint8_t { kSync, kArrive, kCount, kAll, kAny };

  // By a warp's active lanes.
  struct Arrival {
    Kind kind = kSync;
    bool is_aligned = true;
    uint32_t threads = 0;  // Zero for the whole block.
    uint32_t votes = 0;    // These two are for the reductions.
    Operand result;
  };

  void Arrive(Warp& warp, uint32_t number, const Arrival& arrival);
  void Reset();

 private:
  struct Waiter {
    Warp* warp = nullptr;
    uint32_t lanes = 0;
    uint32_t at = 0;
    Arrival arrival;
  };
  struct Barrier {
    std::vector<Waiter> waiters;
    std::array<uint32_t, 32> arrived = {};  // Lanes, by warp.
    uint32_t warps = 0;                     // That have arrived in full.
    Clock clock;
  };

  static void Open(Barrier& barrier);

  std::array<Barrier, 16> barriers_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_BARRIER_H_
