#include "heddle/backends/cuda/sim/in_flight.h"

#include <algorithm>

namespace heddle::cuda::sim {
namespace {

constexpr char kEarlyAccumulator[] =
    "too early: uses an accumulator of a wgmma before wgmma.wait_group";
constexpr char kEarlyOperand[] =
    "too early: overwrites an operand of a wgmma before wgmma.wait_group";

}  // namespace

const char* InFlight::CheckWrite(const Register& state) const {
  if (!IsHeld(state)) {
    return nullptr;
  }
  return state.is_accumulator ? kEarlyAccumulator : kEarlyOperand;
}

const char* InFlight::Check(Instruction::Role role,
                            std::span<const Program::Mention> mentions) {
  // Compilers copy registers freely, and the assembler gives both sides one
  // place. So a copy is only another name.
  if (role == Instruction::kMove && mentions.size() == 2 &&
      mentions[0].is_written != mentions[1].is_written) {
    const size_t written = mentions[0].is_written ? 0 : 1;
    const Register& from = registers_[mentions[1 - written].id];
    Register& to = registers_[mentions[written].id];
    const char* fault = IsHeld(from) ? nullptr : CheckWrite(to);
    to = from;
    return fault;
  }
  for (const auto [id, is_written] : mentions) {
    Register& state = registers_[id];
    if (!is_written) {
      if (IsHeld(state) && state.is_accumulator) {
        return kEarlyAccumulator;
      }
      state.read_at = fences_;
    } else if (role != Instruction::kAccumulate) {
      if (const char* fault = CheckWrite(state)) {
        return fault;
      }
      state = {.written_at = fences_};
    }
  }
  return nullptr;
}

void InFlight::Fence(size_t register_count) {
  ++fences_;
  registers_.resize(register_count);
}

const char* InFlight::Issue(std::span<const Operand> accumulators,
                            std::span<const Operand> operands, int shape) {
  if (fences_ == 0) {
    return "missing fence: no wgmma.fence comes before the first wgmma";
  }
  for (const Operand operand : operands) {
    if (operand.is_constant) {
      continue;
    }
    Register& state = registers_[operand.id];
    if (state.written_at == fences_) {
      return "missing fence: a register of A has been written since the last "
             "wgmma.fence";
    }
    state.group = committed_ + 1;
    state.is_accumulator = false;
  }
  for (const Operand operand : accumulators) {
    Register& state = registers_[operand.id];
    if (IsHeld(state) && !state.is_accumulator) {
      return kEarlyOperand;
    }
    // Products of one shape may follow each other into an accumulator.
    if (state.read_at == fences_ ||
        (state.written_at == fences_ && state.shape != shape)) {
      return "missing fence: an accumulator has been accessed since the last "
             "wgmma.fence";
    }
    state = {.group = committed_ + 1,
             .is_accumulator = true,
             .shape = shape,
             .written_at = fences_};
  }
  return nullptr;
}

void InFlight::Wait(uint64_t pending) {
  completed_ = std::max(completed_, committed_ - std::min(pending, committed_));
}

}  // namespace heddle::cuda::sim
