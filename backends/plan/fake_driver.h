// A device for tests. It does nothing until it is waited for, and its memory
// has no addresses, so a plan that takes either for granted goes wrong.

#ifndef HEDDLE_BACKENDS_PLAN_FAKE_DRIVER_H_
#define HEDDLE_BACKENDS_PLAN_FAKE_DRIVER_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/runtime/plan/driver.h"

namespace heddle::plan {

// Each kernel stores one element. It takes (to, i, value) or (to, i, from, j).
// If it has a check, that fails for a value whose sign bit is set.
class FakeDriver final : public Driver {
 public:
  std::string_view name() const override { return "fake"; }
  DLDevice device() const override { return {kDLExtDev, 0}; }

  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    if (bytes_in_use + bytes > capacity) {
      return absl::ResourceExhaustedError("error: full");
    }
    ++allocations;
    bytes_in_use += bytes;
    auto memory = std::make_unique<Memory>(bytes, '?');
    const std::lock_guard lock(mutex_);
    return memories_.emplace(memory.get(), std::move(memory)).first->first;
  }

  void Free(void* memory) override {
    Enqueue([this, memory] {
      bytes_in_use -= std::ssize(*memories_.at(memory));
      memories_.erase(memory);
    });
  }

  absl::Status Write(Address to, const void* from, int64_t bytes) override {
    bytes_moved += bytes;
    Enqueue([=, this] { std::memcpy(At(to, 0, bytes), from, bytes); });
    return absl::OkStatus();
  }

  absl::Status Read(void* to, Address from, int64_t bytes) override {
    bytes_moved += bytes;
    Enqueue([=, this] { std::memcpy(to, At(from, 0, bytes), bytes); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Module>> Load(
      const Plan& plan, std::span<const std::string>) override {
    return std::make_unique<Kernels>(*this, plan);
  }

  absl::Status Wait() override {
    const std::lock_guard lock(mutex_);
    for (const auto& command : std::exchange(commands_, {})) {
      command();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Region> Locate(const DLTensor& tensor, bool) override {
    const std::lock_guard lock(mutex_);
    if (!memories_.contains(tensor.data)) {
      return absl::InvalidArgumentError("is not ours");
    }
    return Region{.allocation = tensor.data,
                  .end = std::ssize(*memories_.at(tensor.data))};
  }

  int64_t capacity = 1 << 20;
  absl::Status launch_status;  // What launches give.
  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> bytes_in_use = 0;
  std::atomic<int64_t> bytes_moved = 0;
  std::atomic<int64_t> launches = 0;

 private:
  using Memory = std::string;

  class Kernels final : public Module {
   public:
    Kernels(FakeDriver& driver, const Plan& plan)
        : driver_(driver), plan_(plan) {}

    absl::Status Launch(uint32_t kernel, const std::array<int64_t, 3>&,
                        std::span<const Value> arguments) override {
      if (driver_.launch_status.ok()) {
        ++driver_.launches;
        driver_.Enqueue(
            [=, this,
             values = std::vector(arguments.begin(), arguments.end())] {
              driver_.Run(plan_.kernels[kernel], values);
            });
      }
      return driver_.launch_status;
    }

   private:
    FakeDriver& driver_;
    const Plan& plan_;
  };

  void Enqueue(std::function<void()> command) {
    const std::lock_guard lock(mutex_);
    commands_.push_back(std::move(command));
  }

  // Element `index` of that size. A stray one ends the test.
  char* At(Address address, uint64_t index, uint64_t bytes) {
    Memory& memory = *memories_.at(address.memory);
    const uint64_t offset = address.offset + index * bytes;
    return &memory.at(offset + bytes - 1) - (bytes - 1);
  }

  void Run(const Kernel& kernel, const std::vector<Value>& values) {
    const uint64_t bytes = kernel.parameters[0].bytes;
    uint64_t bits = values[2].bits;
    if (kernel.parameters[2].is_pointer) {
      std::memcpy(&bits, At(values[2].pointer, values[3].bits, bytes), bytes);
    }
    if (!kernel.checks.empty() && (bits >> (8 * bytes - 1) & 1) != 0) {
      const uint64_t record[] = {1, values[1].bits};
      std::memcpy(At(values.back().pointer, 0, sizeof record), record,
                  sizeof record);
      return;
    }
    std::memcpy(At(values[0].pointer, values[1].bits, bytes), &bits, bytes);
  }

  std::mutex mutex_;
  std::map<void*, std::unique_ptr<Memory>> memories_;
  std::vector<std::function<void()>> commands_;
};

}  // namespace heddle::plan

#endif  // HEDDLE_BACKENDS_PLAN_FAKE_DRIVER_H_
