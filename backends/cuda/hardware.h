// The GPUs that a driver has, and the variants that choose among them.

#ifndef HEDDLE_BACKENDS_CUDA_HARDWARE_H_
#define HEDDLE_BACKENDS_CUDA_HARDWARE_H_

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/source/architecture.h"
#include "heddle/runtime/plan/block_limits.h"

namespace heddle::cuda {

struct Gpu {
  bool Runs(Architecture architecture) const;
  std::string Title() const;  // For messages.

  int ordinal = 0;
  CUdevice handle = 0;
  std::string name;
  int capability = 0;  // 90 for 9.0.
  // With all the shared memory that a kernel can opt in to.
  plan::BlockLimits limits;
  int64_t memory_bytes = 0;
};

// Starts the driver. kUnavailable, in one line, if it finds no GPU.
absl::StatusOr<std::vector<Gpu>> ListGpus(const Api& api);

// What follows the colon of a target: nothing, "sm_90a", or a GPU's ordinal.
struct Variant {
  static std::optional<Variant> Parse(std::string_view text);

  std::optional<Architecture> architecture;
  std::optional<int> ordinal;
};

// The first that the variant allows. kUnavailable, in one line, if none.
absl::StatusOr<const Gpu*> Choose(const Variant& variant,
                                  std::span<const Gpu> gpus);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_HARDWARE_H_
