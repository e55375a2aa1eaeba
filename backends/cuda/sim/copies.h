// The asynchronous copies that a block's threads have started.
//
// Their bytes move at once. What waits is the right to use them.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_COPIES_H_
#define HEDDLE_BACKENDS_CUDA_SIM_COPIES_H_

#include <cstdint>
#include <map>
#include <vector>

#include "heddle/backends/cuda/sim/groups.h"
#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/shadow.h"

namespace heddle::cuda::sim {

class Decoder;

// One thread's `cp.async`.
struct SmallCopies {
  struct Destination {
    uint32_t offset = 0;  // In shared memory's shadow.
    uint32_t size = 0;
  };

  // Gives those among its first `count` that are still pending this event.
  void Settle(uint64_t count, Event event, Shadow& shadow);
  uint64_t started() const { return settled + pending.size(); }

  uint64_t settled = 0;
  std::vector<Destination> pending;
  Groups groups;  // Marked by counts of copies.
};

// One thread's bulk copies to global memory. Each direction is an agent, since
// a thread may wait for the reads alone.
struct BulkStores {
  int reader = -1;
  int writer = -1;
  Event last_read;
  Groups groups;  // Marked by times.
};

struct Copies {
  std::vector<SmallCopies> small;  // By thread; empty until there is one.
  std::map<int, BulkStores> bulk;  // By thread.
};

// What follows `cp.async.bulk`.
void DecodeBulkCopy(Decoder& d);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_COPIES_H_
