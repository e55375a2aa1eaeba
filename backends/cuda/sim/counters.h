// What the simulator counts in place of time.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_COUNTERS_H_
#define HEDDLE_BACKENDS_CUDA_SIM_COUNTERS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cuda::sim {

// Global memory moves in aligned sectors of 32 bytes. A request is one warp's
// instruction, or one bulk copy.
struct Traffic {
  int64_t requests = 0;
  int64_t sectors = 0;
  // What the same bytes would take side by side. Accesses are fully coalesced
  // if this equals `sectors`.
  int64_t least_sectors = 0;

  Traffic& operator+=(const Traffic& other) {
    requests += other.requests;
    sectors += other.sectors;
    least_sectors += other.least_sectors;
    return *this;
  }
};

struct Counters {
  int64_t instructions = 0;         // One for each warp that reaches it.
  int64_t thread_instructions = 0;  // One for each thread.
  Traffic global_loads;
  Traffic global_stores;  // With atomics.
  int64_t shared_requests = 0;
  // The passes over the banks that requests took beyond those they must.
  int64_t bank_conflicts = 0;

  Counters& operator+=(const Counters& other) {
    instructions += other.instructions;
    thread_instructions += other.thread_instructions;
    global_loads += other.global_loads;
    global_stores += other.global_stores;
    shared_requests += other.shared_requests;
    bank_conflicts += other.bank_conflicts;
    return *this;
  }
};

// The counters of one launch.
struct Profile {
  struct Line {
    int number = 0;      // In the PTX text, from 1.
    std::string opcode;  // With its modifiers, as in "ld.shared.v4.f32".
    int loop_depth = 0;  // How many loops of its function are around it.
    Counters counters;
  };

  Counters total;
  // One for each instruction that ran, in the order of the text.
  std::vector<Line> lines;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_COUNTERS_H_
