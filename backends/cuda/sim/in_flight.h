// The registers of a warp that asynchronous instructions still hold.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_
#define HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "heddle/backends/cuda/sim/program.h"

namespace heddle::cuda::sim {

class InFlight {
 public:
  // Each counts its own groups of operations, which complete in order.
  enum Queue : uint8_t { kWgmma, kTensorLoad };

  bool any() const { return issued_ != completed_; }

  // Until that group completes, nothing may write the register, nor read it if
  // it `is_result`.
  void Hold(Operand operand, Queue queue, uint64_t group, bool is_result) {
    issued_[queue] = group;
    if (!operand.is_constant) {
      Tag(operand.id, {group, queue, is_result});
    }
  }
  void Complete(Queue queue, uint64_t group) {
    completed_[queue] = std::min(group, issued_[queue]);
  }
  uint64_t issued(Queue queue) const { return issued_[queue]; }

  void Reset() {
    issued_ = completed_ = {};
    holds_.clear();
  }

  // What the instruction does too early, or null.
  const char* Check(Instruction::Role role,
                    std::span<const Program::Mention> mentions) {
    // The assembler gives both sides of such a move one register.
    const Claim moved = role == Instruction::kMove ? Moved(mentions) : Claim();
    for (const auto [id, is_written] : mentions) {
      const Claim claim = Find(id);
      if (moved.group != 0) {
        if (is_written) {
          Tag(id, moved);
        }
      } else if (claim.group == 0 || (!claim.is_result && !is_written)) {
        continue;
      } else if (claim.queue == kTensorLoad) {
        return "uses the result of a tcgen05.ld before tcgen05.wait::ld";
      } else if (!claim.is_result) {
        return "overwrites an operand of a wgmma before wgmma.wait_group";
      } else if (role != Instruction::kAccumulate || !is_written) {
        return "uses an accumulator of a wgmma before wgmma.wait_group";
      }
    }
    return nullptr;
  }

 private:
  struct Claim {
    uint64_t group = 0;  // Zero for none.
    Queue queue = kWgmma;
    bool is_result = false;
  };

  Claim Find(uint32_t id) const {
    return id < holds_.size() && holds_[id].group > completed_[holds_[id].queue]
               ? holds_[id]
               : Claim();
  }

  Claim Moved(std::span<const Program::Mention> mentions) const {
    for (const auto [id, is_written] : mentions) {
      if (!is_written && Find(id).is_result) {
        return Find(id);
      }
    }
    return {};
  }

  void Tag(uint32_t id, Claim claim) {
    holds_.resize(std::max<size_t>(holds_.size(), id + 1));
    holds_[id] = claim;
  }

  std::array<uint64_t, 2> issued_ = {};
  std::array<uint64_t, 2> completed_ = {};
  std::vector<Claim> holds_;  // By register.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_
