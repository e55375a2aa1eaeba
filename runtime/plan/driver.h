// What a backend provides so that plans run on its device.

#ifndef HEDDLE_RUNTIME_PLAN_DRIVER_H_
#define HEDDLE_RUNTIME_PLAN_DRIVER_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::plan {

// A place in the device's memory, which need not have addresses of its own.
struct Address {
  void* memory = nullptr;  // As a DLTensor's `data`. Null if it has no bytes.
  int64_t offset = 0;      // In bytes.
};

// A kernel's argument, of the kind that its parameter says.
struct Value {
  Address pointer;    // Aligned for its elements.
  uint64_t bits = 0;  // A scalar is the first bytes of this.
};

// The memory that a caller's tensor points to.
struct Region {
  // The allocation that it is, or is a part of, and how far into that it
  // starts. Regions of two allocations do not overlap.
  const void* allocation = nullptr;
  int64_t start = 0;
  // The offsets from the tensor's `data` that may be used, without the end.
  int64_t begin = 0;
  int64_t end = 0;
};

// A plan's kernels, loaded. It does not outlive its driver.
class Module {
 public:
  virtual ~Module() = default;

  // Queues a launch, whose counts are all positive. `arguments` has one for
  // each parameter, and then the failure record if the kernel has checks.
  virtual absl::Status Launch(uint32_t kernel,
                              const std::array<int64_t, 3>& blocks,
                              std::span<const Value> arguments) = 0;
};

// One stream of commands to one device, which carries them out in order.
// Several threads may use it and its modules at once. Messages start with
// "error: ".
class Driver {
 public:
  virtual ~Driver() = default;

  // That of the target whose artifacts it runs.
  virtual std::string_view name() const = 0;
  // Where its tensors are.
  virtual DLDevice device() const = 0;
  // Whether kernels use tensors of that type where they are.
  virtual bool Reaches(DLDeviceType type) const {
    return type == device().device_type;
  }

  // `bytes` is a positive multiple of 4. kResourceExhausted if there is no
  // room.
  virtual absl::StatusOr<void*> Allocate(int64_t bytes) = 0;
  // Commands that are queued may still use the memory.
  virtual void Free(void* memory) = 0;

  // These queue a copy of one byte or more. The host's side of it is left alone
  // until the next Wait.
  virtual absl::Status Write(Address to, const void* from, int64_t bytes) = 0;
  virtual absl::Status Read(void* to, Address from, int64_t bytes) = 0;

  // The plan outlives the result. `requirements` are the artifact's.
  virtual absl::StatusOr<std::unique_ptr<Module>> Load(
      const Plan& plan, std::span<const std::string> requirements) = 0;

  // Returns when all commands so far have ended, even if it fails.
  virtual absl::Status Wait() = 0;

  // Ends a call that has copied no tensor. A driver whose user orders later
  // work after the call's may return at once.
  virtual absl::Status Conclude() { return Wait(); }

  // For a tensor of a type that it reaches, whose data is not null. If it
  // cannot be used, the message ends a sentence that starts with the
  // parameter's name.
  virtual absl::StatusOr<Region> Locate(const DLTensor& tensor,
                                        bool is_written) = 0;
};

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_DRIVER_H_
