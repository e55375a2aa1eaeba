// Runs compiled kernels on a device, and keeps tensors there between calls:
//
//   auto queue = plan::QueueOf(*blur);
//   HEDDLE_ASSIGN_OR_RETURN(auto in, queue->NewTensor(dtype, shape));
//   HEDDLE_ASSIGN_OR_RETURN(auto out, queue->NewTensor(dtype, shape));
//   HEDDLE_RETURN_IF_ERROR(in.CopyFrom(image.bytes()));
//   HEDDLE_RETURN_IF_ERROR((*blur)(in, out));

#ifndef HEDDLE_RUNTIME_PLAN_QUEUE_H_
#define HEDDLE_RUNTIME_PLAN_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "heddle/runtime/executable.h"

namespace heddle {

class Artifact;  // In heddle/runtime/artifact.pb.h.

namespace plan {

class Driver;  // In heddle/runtime/plan/driver.h.
class Pool;

// A dense, row-major array on a device. Copies of it share the elements.
class DeviceTensor {
 public:
  DLTensor* get() const;

  // Each takes all the tensor's bytes, and waits for the copy.
  absl::Status CopyFrom(std::span<const std::byte> host) const;
  absl::Status CopyTo(std::span<std::byte> host) const;

 private:
  friend class Queue;
  struct State;
  DeviceTensor() = default;

  std::shared_ptr<State> state_;
};

// A driver with a pool of its memory. Executables and tensors keep it alive.
// Several threads may use it at once.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // Up to `pool_bytes` of freed memory are kept for reuse.
  static std::shared_ptr<Queue> Create(std::unique_ptr<Driver> driver,
                                       int64_t pool_bytes);
  ~Queue();

  // The artifact's code is a Plan for this kind of driver. The result takes
  // tensors on the host and on this device, in any mix.
  absl::StatusOr<std::unique_ptr<Executable>> Load(const Artifact& artifact);

  // With no defined contents.
  absl::StatusOr<DeviceTensor> NewTensor(DLDataType dtype,
                                         std::span<const int64_t> shape);

  // Gives the memory that is kept for reuse back to the device.
  void ReleaseMemory();

  Driver& driver() const { return *driver_; }

 private:
  Queue(std::unique_ptr<Driver> driver, int64_t pool_bytes);

  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Pool> pool_;
};

// The queue that loaded it, or null if it runs on the host.
std::shared_ptr<Queue> QueueOf(const Executable& executable);

}  // namespace plan
}  // namespace heddle

#endif  // HEDDLE_RUNTIME_PLAN_QUEUE_H_
