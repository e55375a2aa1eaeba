// Runs the blocks of one launch, one after another, and holds what the warps of
// a block share.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_BLOCK_H_
#define HEDDLE_BACKENDS_CUDA_SIM_BLOCK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/backends/cuda/sim/barrier.h"
#include "heddle/backends/cuda/sim/copies.h"
#include "heddle/backends/cuda/sim/counters.h"
#include "heddle/backends/cuda/sim/global_memory.h"
#include "heddle/backends/cuda/sim/launch.h"
#include "heddle/backends/cuda/sim/mbarrier.h"
#include "heddle/backends/cuda/sim/memories.h"
#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/program.h"
#include "heddle/backends/cuda/sim/tensor_memory.h"
#include "heddle/backends/cuda/sim/warp.h"
#include "heddle/backends/cuda/sim/warpgroup.h"

namespace heddle::cuda::sim {

class Block {
 public:
  struct Failure {
    Fault fault = Fault::kUndefined;
    std::string message;
  };

  Block(const Program& program, const Launch& launch, GlobalMemory& memory,
        std::set<uint64_t>& watched);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  // Stops at the first fault.
  std::optional<Failure> RunGrid();

  const Launch& launch() const { return launch_; }
  // By instruction.
  std::vector<Counters>& counters() { return counters_; }

  // Something has happened that a polling thread may be waiting for.
  void NoteProgress() { has_progressed_ = true; }
  bool is_stalled() const { return idle_rounds_ > 0; }

  int NewAgent(Warp& warp);
  // "thread (3, 0, 0)", with its block if that is another.
  std::string NameOf(Event event) const;
  void Fail(int thread, uint32_t at, std::string_view what, Fault fault);

  Ordering ordering;
  Memories memories;
  std::vector<Warp> warps;
  Barriers barriers;
  Mbarriers mbarriers;
  Copies copies;
  std::vector<Warpgroup> warpgroups;  // Empty until one is used.
  TensorMemory tensor_memory;

 private:
  void Run();
  void Start(Warp& warp);
  void Finish();
  void ReportDeadlock();
  uint32_t SpecialValue(const Program::Special& special, int thread) const;

  const Program& program_;
  const Launch& launch_;
  std::array<uint32_t, 3> index_ = {};
  std::vector<uint32_t> start_times_;  // Of the blocks so far.
  std::vector<std::array<uint32_t, 3>> thread_indices_;
  std::vector<std::vector<std::byte>> spare_storage_;
  std::vector<Counters> counters_;
  bool has_progressed_ = false;
  int idle_rounds_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_BLOCK_H_
