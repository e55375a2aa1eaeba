#include "heddle/runtime/plan/machine.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "heddle/runtime/core/core.h"
#include "heddle/runtime/plan/arithmetic.h"
#include "heddle/runtime/plan/tensors.h"
#include "heddle/runtime/plan/verifier.h"

namespace heddle::plan {
namespace {

absl::InlinedVector<int64_t, 8> Gather(std::span<const uint32_t> places,
                                       std::span<const uint64_t> words) {
  absl::InlinedVector<int64_t, 8> values;
  for (const uint32_t place : places) {
    values.push_back(static_cast<int64_t>(words[place]));
  }
  return values;
}

absl::Status Failure(const Check& check, std::span<const uint64_t> words) {
  const auto values = Gather(check.values, words);
  HeddleCall call;
  call.failed = HEDDLE_OK;
  heddle_fail(&call, check.location.c_str(), check.message.c_str(),
              values.data(), std::ssize(values));
  return StatusOf(call);
}

class Machine {
 public:
  Machine(const LoadedPlan& loaded, Driver& driver, Pool& pool)
      : loaded_(loaded),
        plan_(loaded.plan),
        driver_(driver),
        pool_(pool),
        first_table_(loaded.described.size()),
        first_allocation_(first_table_ + plan_.tables.size()),
        registers_(plan_.registers.begin(), plan_.registers.end()),
        tensors_(loaded.signature, driver, pool),
        allocations_(plan_.allocations.size()),
        record_(loaded.failure_words, 0) {}

  absl::Status Call(std::span<const Argument> arguments) {
    const std::span slots(registers_.data(), loaded_.described.size());
    absl::Status status = loaded_.signature.Fill(arguments, slots);
    if (status.ok()) {
      status = tensors_.Bind(loaded_.described, slots);
    }
    if (!status.ok()) {
      return status;
    }
    status = Execute();
    // Even after a failure, no copy may outlive the host's memory.
    status.Update(status.ok() ? tensors_.Finish() : driver_.Wait());
    return status;
  }

 private:
  absl::Status Execute() {
    const std::span<const Instruction> code = plan_.instructions;
    uint64_t* const reg = registers_.data();
    for (size_t next = 0; next < code.size();) {
      const Instruction& instruction = code[next++];
      const auto& [op, type, r, a, b, c] = instruction;
      if (op <= Op::kSelect) {
        reg[r] = Apply(op, type, reg[a], reg[b], reg[c]);
      } else if (op == Op::kExtent) {
        reg[r] = tensors_.view(a).shape[b];
      } else if (op == Op::kStride) {
        reg[r] = heddle_tensor_stride(&tensors_.view(a), b);
      } else if (op == Op::kJump || op == Op::kJumpIf) {
        next = op == Op::kJump || reg[a] != 0 ? b : next;
      } else if (absl::Status status = Act(instruction); !status.ok()) {
        return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Act(const Instruction& instruction) {
    const uint32_t a = instruction.a;
    switch (instruction.op) {
      case Op::kAllocate: {
        const Allocation& allocation = plan_.allocations[a - first_allocation_];
        return pool_.Take(allocation.name,
                          Gather(allocation.factors, registers_),
                          allocations_[a - first_allocation_]);
      }
      case Op::kFree:
        allocations_[a - first_allocation_].reset();
        return absl::OkStatus();
      case Op::kRead:
        return Read(instruction.type, a, registers_[instruction.r]);
      case Op::kLaunch:
        return Start(plan_.launches[a]);
      default:
        return Failure(plan_.checks[a], registers_);
    }
  }

  absl::StatusOr<Address> AddressOf(uint32_t buffer) {
    if (buffer < first_table_) {
      return tensors_.AddressOf(buffer);
    }
    return Address{buffer < first_allocation_
                       ? loaded_.tables[buffer - first_table_].get()
                       : allocations_[buffer - first_allocation_].get()};
  }

  absl::Status ReadNow(void* to, Address from, int64_t bytes) {
    absl::Status status = driver_.Read(to, from, bytes);
    status.Update(driver_.Wait());
    return status;
  }

  absl::Status Read(Type type, uint32_t buffer, uint64_t& result) {
    const absl::StatusOr<Address> address = AddressOf(buffer);
    if (!address.ok()) {
      return address.status();
    }
    if (address->memory == nullptr) {
      return Malformed("its plan reads a buffer that has no elements");
    }
    uint64_t bits = 0;
    absl::Status status = ReadNow(&bits, *address, BytesOf(type));
    result = type == Type::kBool ? bits != 0 : Wrap(type, bits);
    return status;
  }

  absl::Status Start(const Launch& launch) {
    std::array<int64_t, 3> blocks;
    for (int axis = 0; axis < 3; ++axis) {
      blocks[axis] = static_cast<int64_t>(registers_[launch.blocks[axis]]);
    }
    if (std::ranges::min(blocks) <= 0) {
      return absl::OkStatus();
    }
    const Kernel& kernel = plan_.kernels[launch.kernel];
    values_.clear();
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      if (!kernel.parameters[i].is_pointer) {
        values_.push_back({.bits = registers_[launch.arguments[i]]});
        continue;
      }
      const absl::StatusOr<Address> address = AddressOf(launch.arguments[i]);
      if (!address.ok()) {
        return address.status();
      }
      values_.push_back({.pointer = *address});
    }
    return kernel.checks.empty()
               ? loaded_.module->Launch(launch.kernel, blocks, values_)
               : LaunchWithChecks(launch.kernel, blocks);
  }

  // It waits, since later kernels may rely on what this one has checked.
  absl::Status LaunchWithChecks(uint32_t kernel,
                                const std::array<int64_t, 3>& blocks) {
    const auto bytes = static_cast<int64_t>(record_.memsize());
    absl::Status status;
    // It stays zero for as long as the call goes on.
    if (failure_ == nullptr) {
      status = pool_.Take(loaded_.signature.kernel_name, {&bytes, 1}, failure_);
      if (status.ok()) {
        status = driver_.Write({failure_.get()}, record_.data(), bytes);
      }
    }
    if (status.ok()) {
      values_.push_back({.pointer = {failure_.get()}});
      status = loaded_.module->Launch(kernel, blocks, values_);
    }
    if (status.ok()) {
      status = ReadNow(record_.data(), {failure_.get()}, bytes);
    }
    if (!status.ok() || record_[0] == 0) {
      return status;
    }
    const auto& checks = plan_.kernels[kernel].checks;
    return record_[0] <= checks.size()
               ? Failure(checks[record_[0] - 1], record_)
               : Malformed("a kernel reports a check that its plan lacks");
  }

  const LoadedPlan& loaded_;
  const Plan& plan_;
  Driver& driver_;
  Pool& pool_;
  const size_t first_table_;
  const size_t first_allocation_;
  absl::FixedArray<uint64_t, 256> registers_;
  Tensors tensors_;
  absl::FixedArray<Pool::Block, 8> allocations_;
  absl::InlinedVector<Value, 32> values_;
  Pool::Block failure_;
  absl::FixedArray<uint64_t, 8> record_;  // The host's copy of that.
};

}  // namespace

absl::Status Run(const LoadedPlan& loaded, Driver& driver, Pool& pool,
                 std::span<const Argument> arguments) {
  return Machine(loaded, driver, pool).Call(arguments);
}

}  // namespace heddle::plan
