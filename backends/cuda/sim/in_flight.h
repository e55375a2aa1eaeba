// Which of a warp's registers its wgmmas hold, and which it has touched since
// the last `wgmma.fence`.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_
#define HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "heddle/backends/cuda/sim/program.h"

namespace heddle::cuda::sim {

// The methods that return text give the fault, or null.
class InFlight {
 public:
  // Whether each instruction must go through Check.
  bool any() const { return fences_ != 0; }
  const char* Check(Instruction::Role role,
                    std::span<const Program::Mention> mentions);

  void Fence(size_t register_count);
  // Holds the registers until their group completes. `shape` is not zero.
  const char* Issue(std::span<const Operand> accumulators,
                    std::span<const Operand> operands, int shape);
  void Commit() { ++committed_; }
  // Completes all but that many groups.
  void Wait(uint64_t pending);

  void Reset() { *this = {}; }

 private:
  struct Register {
    uint64_t group = 0;  // The last that held it, from 1.
    bool is_accumulator = false;
    int shape = 0;  // Of the wgmma that wrote it last, if one did.
    // The count of fences at its last accesses.
    uint64_t read_at = 0;
    uint64_t written_at = 0;
  };

  bool IsHeld(const Register& state) const { return state.group > completed_; }
  const char* CheckWrite(const Register& state) const;

  uint64_t fences_ = 0;
  uint64_t committed_ = 0;
  uint64_t completed_ = 0;
  std::vector<Register> registers_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_IN_FLIGHT_H_
