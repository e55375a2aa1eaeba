#include "heddle/backends/cuda/hardware.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/status_macros.h"

namespace heddle::cuda {
namespace {

absl::StatusOr<Gpu> Describe(const Api& api, int ordinal) {
  Gpu gpu = {.ordinal = ordinal};
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(api, DeviceGet, &gpu.handle, ordinal));
  std::array<char, 256> name = {};
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_CU(api, DeviceGetName, name.data(), name.size() - 1, gpu.handle));
  gpu.name = name.data();
  size_t bytes = 0;
  absl::Status status = HEDDLE_CU(api, DeviceTotalMem, &bytes, gpu.handle);
  gpu.memory_bytes = static_cast<int64_t>(bytes);
  const auto get = [&](CUdevice_attribute key) {
    int value = 0;
    status.Update(HEDDLE_CU(api, DeviceGetAttribute, &value, key, gpu.handle));
    return value;
  };
  gpu.capability = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu.limits = {get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                 get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                 get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
                get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
  HEDDLE_RETURN_IF_ERROR(status);
  return gpu;
}

absl::StatusOr<std::vector<Gpu>> DescribeAll(const Api& api) {
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(api, Init, 0));
  int count = 0;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(api, DeviceGetCount, &count));
  if (count == 0) {
    return absl::UnavailableError("error: the CUDA driver finds no GPU");
  }
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    HEDDLE_ASSIGN_OR_RETURN(gpus.emplace_back(), Describe(api, ordinal));
  }
  return gpus;
}

}  // namespace

bool Gpu::Runs(Architecture architecture) const {
  return architecture.is_specific ? capability == architecture.number
                                  : capability >= architecture.number;
}

std::string Gpu::Title() const {
  return absl::StrCat("`", name, "` (sm_", capability, ")");
}

absl::StatusOr<std::vector<Gpu>> ListGpus(const Api& api) {
  absl::StatusOr<std::vector<Gpu>> gpus = DescribeAll(api);
  if (!gpus.ok()) {
    const std::string_view message = gpus.status().message();
    return absl::UnavailableError(message.substr(0, message.find('\n')));
  }
  return gpus;
}

std::optional<Variant> Variant::Parse(std::string_view text) {
  Variant variant = {.architecture = Architecture::Parse(text)};
  if (int ordinal = 0; std::ranges::all_of(text, absl::ascii_isdigit) &&
                       absl::SimpleAtoi(text, &ordinal)) {
    variant.ordinal = ordinal;
  } else if (!text.empty() && !variant.architecture) {
    return std::nullopt;
  }
  return variant;
}

absl::StatusOr<const Gpu*> Choose(const Variant& variant,
                                  std::span<const Gpu> gpus) {
  const Architecture needed = variant.architecture.value_or(Architecture());
  std::vector<std::string> unfit;
  for (const Gpu& gpu : gpus) {
    if (variant.ordinal.value_or(gpu.ordinal) != gpu.ordinal) {
      continue;
    }
    if (gpu.Runs(needed)) {
      return &gpu;
    }
    unfit.push_back(gpu.Title());
  }
  return absl::UnavailableError(
      unfit.empty()
          ? absl::StrCat("error: there is no GPU ", variant.ordinal.value_or(0),
                         "; the driver has ", gpus.size(), ", counted from 0")
          : absl::StrCat("error: code for ", needed.name(), " does not run on ",
                         absl::StrJoin(unfit, " or ")));
}

}  // namespace heddle::cuda
