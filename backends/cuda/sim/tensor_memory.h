// A block's tensor memory: 128 lanes of 512 columns of 32 bits.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim/program.h"
#include "heddle/backends/cuda/sim/shadow.h"

namespace heddle::cuda::sim {

// A warp acts as one here: its accesses are those of its first thread.
class TensorMemory {
 public:
  struct Allocation {
    uint32_t columns = 0;
    uint32_t at = 0;  // The instruction.
    int thread = 0;
  };

  TensorMemory() : shadow_(0, /*must_initialize=*/true) {}

  // Returns the address.
  uint32_t Allocate(Warp& warp, uint32_t columns);
  void Free(Warp& warp, uint32_t address, uint32_t columns);
  void Relinquish() { may_allocate_ = false; }

  // Between consecutive columns and registers, in the shape 32x32b.
  void Move(Warp& warp, uint32_t address, std::span<const Operand> registers,
            bool is_store);
  void FinishStores(Warp& warp);

  // By first column.
  const std::map<uint32_t, Allocation>& allocations() const {
    return allocations_;
  }
  void Reset();

 private:
  bool Touch(Warp& warp, uint32_t lane, uint32_t column, Use use);

  std::map<uint32_t, Allocation> allocations_;
  bool may_allocate_ = true;
  uint32_t last_columns_ = 0;
  std::vector<uint32_t> words_;  // By column, then lane.
  Shadow shadow_;
  std::vector<std::pair<int, size_t>> stores_;  // Pending: warps and offsets.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TENSOR_MEMORY_H_
