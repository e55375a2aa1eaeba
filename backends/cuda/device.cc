#include "heddle/backends/cuda/device.h"

#include <memory>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/hardware.h"
#include "heddle/backends/cuda/platform.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/inventory.h"

namespace heddle::cuda {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
Platform& platform = Platform::Register("cuda", InstalledApi);

std::vector<Hardware> ListDevices() {
  std::vector<Hardware> list;
  for (const Gpu& gpu : platform.Gpus().value_or(std::vector<Gpu>())) {
    list.push_back({absl::StrCat(gpu.ordinal),
                    absl::StrCat(gpu.name, " (sm_", gpu.capability, "); ",
                                 gpu.memory_bytes >> 20, " MiB, and ",
                                 gpu.limits.shared_bytes >> 10,
                                 " KiB shared to a block")});
  }
  return list;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterInventory(platform.name(), ListDevices);

}  // namespace

absl::StatusOr<std::shared_ptr<plan::Queue>> DefaultQueue(
    std::string_view target) {
  HEDDLE_ASSIGN_OR_RETURN(const auto resolved, ResolveTarget(target));
  return resolved.first->DefaultQueue(resolved.second);
}

absl::StatusOr<std::shared_ptr<plan::Queue>> UseStream(
    CUstream stream, std::string_view target) {
  HEDDLE_ASSIGN_OR_RETURN(const auto resolved, ResolveTarget(target));
  return resolved.first->UseStream(resolved.second, stream);
}

}  // namespace heddle::cuda
