// A block's tensor memory: 128 lanes of 512 columns of 32 bits.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/ordering.h"
#include "heddle/backends/cuda/sim/program.h"

namespace heddle::cuda::sim {

// A warp acts as one here: its accesses are those of its first thread.
class TensorMemory {
 public:
  struct Allocation {
    uint32_t columns = 0;
    uint32_t at = 0;  // The instruction.
    int thread = 0;
  };

  // Gives the address, or none if the warp has failed or is to try again.
  std::optional<uint32_t> Allocate(Warp& warp, uint32_t columns);
  void Free(Warp& warp, uint32_t address, uint32_t columns);
  void Relinquish() { may_allocate_ = false; }

  // Between consecutive columns and registers, in the shape 32x32b.
  void Move(Warp& warp, uint32_t address, std::span<const Operand> registers,
            bool is_store);
  void Wait(Warp& warp, bool for_stores);
  void FenceBeforeSync(Warp& warp);
  void FenceAfterSync(Warp& warp);

  // By first column.
  const std::map<uint32_t, Allocation>& allocations() const {
    return allocations_;
  }
  void Reset() {
    allocations_.clear();
    histories_.clear();
    may_allocate_ = true;
    most_columns_ = kColumns;
  }

 private:
  static constexpr uint32_t kColumns = 512;
  // A warp reaches the quarter of the lanes that its rank in its warpgroup has.
  static constexpr uint32_t kQuarters = 4;

  // A quarter of a column.
  struct Cell {
    Lanes<uint32_t> words = {};
    Event store;
    std::array<Event, 8> loads;  // The last of each warpgroup.
  };

  // When a warp did what orders its accesses, in rising order.
  struct History {
    std::array<std::vector<uint32_t>, 2> waits;  // By Event::is_write.
    std::vector<uint32_t> fences;                // Those before a sync.
    Clock known;  // At its last fence after a sync.
  };

  enum class Action : uint8_t { kLoad, kStore, kFree };

  History& HistoryOf(const Warp& warp);
  // Whether the action may come now. If not, the warp has failed.
  bool Permits(Warp& warp, Action action, uint32_t column, const Cell& cell);
  bool Follows(Warp& warp, Action action, uint32_t column, Event earlier);

  std::map<uint32_t, Allocation> allocations_;
  bool may_allocate_ = true;
  uint32_t most_columns_ = kColumns;  // For the next allocation.
  int stalls_ = 0;
  std::vector<std::array<Cell, kQuarters>> columns_;
  std::vector<History> histories_;  // By warp.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_
