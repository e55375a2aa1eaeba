// The way from an instruction to memory: each access is checked for its bounds,
// its alignment and races, and is counted.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MEMORIES_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MEMORIES_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/global_memory.h"
#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/region.h"
#include "heddle/backends/cuda/sim/shadow.h"
#include "heddle/backends/cuda/sim/type.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {

Lanes<uint64_t> AddressesOf(const Warp& warp, const Address& address);

// One access by each of some lanes.
struct Request {
  Space space = Space::kGeneric;
  Use use = Use::kRead;
  int size = 0;  // A power of two, and the alignment.
  uint32_t lanes = 0;
  // If not null, a bit for each byte that a lane really touches.
  const Lanes<uint32_t>* wanted = nullptr;
  bool is_counted = true;
};

// What works on after its instruction: a bulk copy, or a wgmma.
struct Operation {
  Warp& warp;
  int lane = 0;
  int agent = 0;
  Clock known;
};

class Memories {
 public:
  // `watched` has the allocations that get shadows from the start.
  Memories(GlobalMemory& global, std::set<uint64_t>& watched,
           const Program& program, size_t shared_bytes,
           std::span<const std::byte> parameters);

  void StartBlock(uint32_t time) { shared_.shadow->set_horizon(time); }
  // If the launch stopped to add to `watched`, undoes it and returns true.
  bool Rewind();

  // Sets where each lane's bytes are. Returns false after a fault.
  bool Reach(Warp& warp, const Request& request,
             const Lanes<uint64_t>& addresses, Lanes<std::byte*>& bytes);
  // For the first `size` bytes of an aligned 16, in shared or global memory.
  // Null after a fault.
  std::byte* Reach(const Operation& operation, Space space, Use use,
                   uint64_t address, size_t size);

  Shadow& shared_shadow() { return *shared_.shadow; }
  std::span<const std::byte> parameters() const { return parameters_; }

 private:
  bool ReachSpace(Warp& warp, const Request& request,
                  const Lanes<uint64_t>& addresses, Lanes<std::byte*>& bytes);
  bool ReachPrivate(Warp& warp, const Request& request,
                    const Lanes<uint64_t>& addresses, Lanes<std::byte*>& bytes);
  // One that is ready for that use. Null after a fault.
  Region* Find(Warp& warp, int lane, Space space, Use use, uint64_t address,
               size_t size);

  GlobalMemory& global_;
  std::set<uint64_t>& watched_;
  bool must_rewind_ = false;
  std::vector<std::byte> parameters_;
  std::vector<std::byte> shared_bytes_;
  Region shared_;
  std::vector<Region> regions_;  // The allocations touched so far.
};

// "reads shared address 0x400"
std::string Describe(Use use, Space space, uint64_t address);
// Ends the launch. `access` is as from Describe.
void Report(Warp& warp, int lane, const std::string& access, Use use,
            const Shadow::Conflict& conflict);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MEMORIES_H_
