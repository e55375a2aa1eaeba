// Thirty-two threads: their registers, and where each is in the program.
//
// The threads that are at one place form a path. The earliest path that is
// ready runs, until it meets another or must wait.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_WARP_H_
#define HEDDLE_BACKENDS_CUDA_SIM_WARP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "heddle/backends/cuda/sim/in_flight.h"
#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/program.h"

namespace heddle::cuda::sim {

class Block;

enum class Fault : uint8_t { kUndefined, kAddress, kTrap };

class Warp {
 public:
  struct Path {
    enum State : uint8_t {
      kConverging,  // Until more lanes come to its instruction, or exit.
      kPolling,     // Until the warp's next turn.
      kWaiting,     // Until Wake.
      kReady,
    };
    uint32_t next = 0;
    uint32_t lanes = 0;
    State state = kReady;
    uint32_t stopped_at = 0;
  };

  Warp(Block& block, const Program& program, int index, uint32_t lanes)
      : block_(block), program_(program), index_(index), present_(lanes) {}

  Block& block() const { return block_; }
  const Program& program() const { return program_; }
  int index() const { return index_; }
  int thread(int lane) const { return index_ * kLanes + lane; }
  uint32_t present() const { return present_; }
  uint32_t live() const { return live_; }
  // The lanes that run this instruction, and its place in the code.
  uint32_t active() const { return active_; }
  uint32_t at() const { return at_; }
  int line() const { return program_.code[at_].line; }

  // Registers. Reads give all lanes, and writes change the active ones.
  const std::byte* BytesOf(Operand operand) const {
    return banks_[operand.is_constant] + operand.offset;
  }
  template <typename T>
  Lanes<T> Get(Operand operand) const {
    Lanes<T> values;
    std::memcpy(&values, BytesOf(operand), sizeof(values));
    return values;
  }
  template <typename T>
  T Get(Operand operand, int lane) const {
    T value;
    std::memcpy(&value, BytesOf(operand) + lane * sizeof(T), sizeof(T));
    return value;
  }
  template <typename T>
  void Set(Operand operand, const Lanes<T>& values) {
    std::byte* to = storage_.data() + operand.offset;
    if (active_ == kAllLanes) {
      std::memcpy(to, &values, sizeof(values));
      return;
    }
    for (const int lane : Each(active_)) {
      std::memcpy(to + lane * sizeof(T), &values[lane], sizeof(T));
    }
  }
  uint32_t Mask(Operand operand) const {
    uint32_t mask = 0;
    std::memcpy(&mask, BytesOf(operand), 4);
    return operand.is_negated ? ~mask : mask;
  }
  void SetMask(Operand operand, uint32_t mask, uint32_t lanes = kAllLanes) {
    lanes &= active_;
    mask = (mask & lanes) | (Mask(operand) & ~lanes);
    std::memcpy(storage_.data() + operand.offset, &mask, 4);
  }
  // For operands of any size: extends by zeros, and truncates.
  Lanes<uint64_t> Read(Operand operand) const;
  void Write(Operand operand, const Lanes<uint64_t>& values);
  // Writes to lanes that are waiting.
  void Deliver(Operand operand, uint32_t lanes, uint64_t value);

  std::byte* local(int lane) {
    return storage_.data() + program_.register_bytes +
           lane * program_.local_bytes;
  }
  InFlight& in_flight() { return in_flight_; }

  // Control, for instructions.
  void Jump(uint32_t lanes, uint32_t target) {
    if (lanes == path_.lanes) {
      path_.next = target;
    } else {
      Leave(lanes, target, Path::kReady);
    }
  }
  void CountIteration();
  void Exit();
  // Whether all of `members` that have not exited are active. If not, the
  // instruction must do nothing: it runs again when more have come.
  bool Converge(uint32_t members);
  // The same for `.aligned`, where no lane that is `needed` may have exited.
  bool Align(uint32_t needed = kAllLanes);
  // `bar.warp.sync`, whose members may be at different instructions.
  void Sync(const Lanes<uint32_t>& members);
  void Wait() { Leave(active_, path_.next, Path::kWaiting); }
  void Wake(uint32_t lanes);
  // The lanes found that what they wait for has not happened. Lets other warps
  // run, and if `overtake`, the later paths of this one too.
  void Poll(bool overtake);
  // Notices a loop that waits for another thread to change memory.
  void Observe(uint64_t address, uint64_t value);
  // Ends the launch.
  void Fail(int lane, std::string_view what, Fault fault = Fault::kUndefined);

  // For the block. The storage holds registers, then local memory.
  void Reset();
  bool has_storage() const { return !storage_.empty(); }
  void Attach(std::vector<std::byte> storage);
  std::vector<std::byte> Detach();
  // Returns whether any instruction ran.
  bool TakeTurn();
  const std::vector<Path>& paths() const { return paths_; }

 private:
  void RunPath();
  void Insert(Path path);
  void Leave(uint32_t lanes, uint32_t next, Path::State state);
  void WakeAll(Path::State state, uint32_t lanes);
  void FinishSyncs();

  Block& block_;
  const Program& program_;
  int index_;
  uint32_t present_;
  uint32_t live_ = 0;
  uint32_t active_ = 0;
  uint32_t at_ = 0;
  Path path_;                // The one that runs...
  uint32_t limit_ = 0;       // ...until it gets this far.
  std::vector<Path> paths_;  // The others, earliest first.
  bool is_turn_over_ = false;
  int64_t iterations_ = 0;
  uint32_t syncing_ = 0;
  Lanes<uint32_t> sync_members_ = {};
  std::array<uint64_t, 2> observed_ = {};
  int repeats_ = 0;
  std::vector<std::byte> storage_;
  std::array<const std::byte*, 2> banks_ = {};  // By Operand::is_constant.
  InFlight in_flight_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_WARP_H_
