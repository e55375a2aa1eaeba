// The barrier objects that a block keeps in shared memory.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MBARRIER_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MBARRIER_H_

#include <cstdint>
#include <map>

#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

class Warp;

struct Mbarrier {
  // Changes the counts, and starts a phase if both are now zero.
  void Count(Warp& warp, int lane, int64_t arrivals, int64_t bytes);
  // Makes its agent's events so far a part of this phase.
  void Publish(Warp& warp);

  int64_t expected = 0;
  int64_t pending = 0;
  int64_t pending_bytes = 0;
  uint64_t phase = 0;
  // Makes the copies that complete on it.
  int agent = -1;
  Event last_copy;
  Clock gathered;  // From all arrivals.
  Clock released;  // From those of completed phases.
};

class Mbarriers {
 public:
  // Those of the lanes that name one barrier. Null after a fault.
  Mbarrier* Find(Warp& warp, uint32_t lanes, Space space,
                 const Lanes<uint64_t>& addresses);
  void Initialize(Warp& warp, int lane, Space space,
                  const Lanes<uint64_t>& addresses, uint32_t count);
  void Invalidate(Warp& warp, int lane, Space space,
                  const Lanes<uint64_t>& addresses);

  // A copy that no thread has waited for, or no event.
  Event Unfinished(const Ordering& ordering) const;
  void Reset() { barriers_.clear(); }

 private:
  std::map<uint32_t, Mbarrier> barriers_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MBARRIER_H_
