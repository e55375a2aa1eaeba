// A kernel and the functions that it calls, decoded and ready to run.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_PROGRAM_H_
#define HEDDLE_BACKENDS_CUDA_SIM_PROGRAM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace heddle::cuda::sim {

class Warp;

// A value for each lane, side by side, in a warp's registers or among the
// program's constants. A predicate is one bit for each lane.
struct Operand {
  uint32_t offset = 0;
  uint32_t id = 0;    // Counts the program's registers.
  uint8_t bytes = 0;  // Zero for a predicate.
  bool is_constant = false;
  bool is_negated = false;
};

// What an instruction does to a warp's active lanes.
class Action {
 public:
  virtual ~Action() = default;
  virtual void Run(Warp& warp) const = 0;
};

struct Instruction {
  // How it may use a register that an asynchronous instruction holds.
  enum Role : uint8_t { kOrdinary, kMove, kAccumulate };

  std::unique_ptr<const Action> action;
  Operand guard;
  Role role = kOrdinary;
  int line = 0;  // Zero for the jumps that ordering the code has added.
  int loop_depth = 0;
  uint32_t first_mention = 0;
  uint32_t mention_count = 0;
  std::string_view opcode;
};

struct Program {
  struct Mention {
    uint32_t id = 0;
    bool is_written = false;
  };

  // A special register, set as a warp starts.
  struct Special {
    enum Kind : uint8_t {
      kThread,
      kBlockSize,
      kBlock,
      kGridSize,
      kLane,
      kWarp,
      kLanesEqual,
      kLanesBelow,
      kLanesUpTo,
      kLanesAbove,
      kLanesFrom,
      kDynamicShared,
    };
    Kind kind = kThread;
    int axis = 0;
    Operand operand;
  };

  // The system keeps the shared memory below this.
  static constexpr size_t kSharedStart = 1024;

  std::vector<Instruction> code;  // Each function before its callers.
  uint32_t entry = 0;
  std::vector<uint32_t> labels;  // Places in `code`.
  std::vector<Mention> mentions;
  std::vector<Special> specials;
  std::vector<std::byte> constants;
  uint32_t register_count = 0;
  size_t register_bytes = 0;  // For a warp.
  size_t local_bytes = 0;     // For a thread. There is no recursion.
  size_t dynamic_shared_start = kSharedStart;
  std::array<uint32_t, 3> required_block = {};
  std::shared_ptr<const void> module;  // Keeps the text and the variables.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_PROGRAM_H_
