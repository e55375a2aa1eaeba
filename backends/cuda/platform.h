// All that runs on one table of the driver API: NVIDIA's, or the simulator's.

#ifndef HEDDLE_BACKENDS_CUDA_PLATFORM_H_
#define HEDDLE_BACKENDS_CUDA_PLATFORM_H_

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/context.h"
#include "heddle/backends/cuda/hardware.h"
#include "heddle/runtime/plan/queue.h"

namespace heddle::cuda {

// It starts its driver when a GPU is first needed. Thread-safe.
class Platform {
 public:
  using OpenApi = absl::StatusOr<const Api*> (*)();

  // Makes the one for the target `name`, with its Device. It is never
  // destroyed: at exit, a driver may be gone before its objects are.
  static Platform& Register(std::string name, OpenApi open);
  // Null if the program has none for that target.
  static Platform* Find(const std::string& name);

  const std::string& name() const { return name_; }
  // As 12040, or 0 with no driver. It starts nothing.
  int DriverVersion() const;
  const absl::StatusOr<std::vector<Gpu>>& Gpus();
  absl::StatusOr<const Gpu*> Choose(const Variant& variant);

  // As in device.h.
  absl::StatusOr<std::shared_ptr<plan::Queue>> DefaultQueue(
      const Variant& variant);
  absl::StatusOr<std::shared_ptr<plan::Queue>> UseStream(const Variant& variant,
                                                         CUstream stream);

 private:
  struct Opened {
    std::unique_ptr<PrimaryContext> context;
    std::shared_ptr<plan::Queue> queue;
  };

  Platform(std::string name, OpenApi open)
      : name_(std::move(name)), open_(open) {}

  absl::StatusOr<const Opened*> Open(const Variant& variant);

  const std::string name_;
  const OpenApi open_;
  std::once_flag listed_;
  absl::StatusOr<std::vector<Gpu>> gpus_;
  std::mutex mutex_;
  std::map<int, Opened> opened_;  // By ordinal.
};

// Splits "name[:variant]". kUnavailable if the program has no such platform.
absl::StatusOr<std::pair<Platform*, Variant>> ResolveTarget(
    std::string_view target);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_PLATFORM_H_
