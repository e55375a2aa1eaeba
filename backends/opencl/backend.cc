#include "heddle/backends/opencl/backend.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/opencl/reshape.h"
#include "heddle/backends/opencl/source/source.h"
#include "heddle/backends/plan/compile.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/gpu/lower.h"
#include "heddle/passes/gpu/program.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle::opencl {
namespace {

gpu::Limits LimitsOf(const DeviceInfo* device) {
  gpu::Limits limits;
  if (device != nullptr) {
    limits.threads = device->threads;
    limits.threads_along = device->threads_along;
    limits.shared_bytes = device->shared_bytes;
  }
  // OpenCL states no limit on a grid, but some drivers count the threads along
  // an axis in 32 bits.
  for (int axis = 0; axis < 3; ++axis) {
    limits.blocks_along[axis] =
        std::min(limits.blocks_along[axis],
                 int64_t{UINT32_MAX} / limits.threads_along[axis]);
  }
  return limits;
}

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(std::string_view variant,
                std::function<const DeviceInfo*()> find_device)
      : variant_(variant), find_device_(std::move(find_device)) {}

  std::string target() const override {
    return TargetName{kTarget, variant_}.ToString();
  }

  Capabilities capabilities() const override {
    const DeviceInfo* device = find_device_();
    return {.vector_bytes = device != nullptr ? device->vector_bytes : 0,
            .has_grid = true,
            .has_f64 = device == nullptr || device->Has(kF64Extension),
            .block_threads =
                device == nullptr
                    ? 0
                    : std::min({device->threads, device->threads_along[0],
                                16 * device->threads_along[1]}),
            .shared_bytes =
                device == nullptr
                    ? 0
                    : std::min<int64_t>(device->shared_bytes, 48 << 10)};
  }

  absl::Status Check(const Function& function) const override {
    return Translate(function).status();
  }

  absl::StatusOr<std::string> Show(const Function& function,
                                   Listing listing) const override {
    if (listing == Listing::kAssembly) {
      return Diagnostic({}, "OpenCL does not show a device's instructions")
          .Help("`--stage code` shows the OpenCL C that the driver gets")
          .status();
    }
    HEDDLE_ASSIGN_OR_RETURN(Translation result, Translate(function));
    return std::move(result.source.text);
  }

 private:
  struct Translation {
    gpu::Program program;
    Source source;
  };

  absl::StatusOr<Translation> Translate(const Function& function) const {
    const DeviceInfo* device = find_device_();
    const gpu::Limits limits = LimitsOf(device);
    Translation result;
    HEDDLE_ASSIGN_OR_RETURN(result.program, gpu::Lower(function, limits));
    for (gpu::Kernel& kernel : result.program.kernels) {
      Reshape(kernel, limits);
    }
    HEDDLE_ASSIGN_OR_RETURN(result.source, WriteSource(result.program));
    if (device != nullptr) {
      HEDDLE_RETURN_IF_ERROR(
          device->Require(result.source.extensions, function.name));
    }
    return result;
  }

  absl::Status Emit(const Function& function,
                    Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(Translation result, Translate(function));
    auto& [text, symbols, extensions] = result.source;
    HEDDLE_ASSIGN_OR_RETURN(
        *artifact.mutable_code(),
        plan::Compile(result.program, std::move(text), symbols));
    artifact.mutable_requirements()->Add(extensions.begin(), extensions.end());
    return absl::OkStatus();
  }

  absl::StatusOr<StaticLibrary> EmitLibrary(
      const Function& /*function*/, const Artifact& /*description*/,
      std::string_view /*name*/) const override {
    return plan::RefuseLibrary(target(), kTarget);
  }

  std::string variant_;
  std::function<const DeviceInfo*()> find_device_;
};

std::unique_ptr<Backend> Create(std::string_view variant) {
  if (IsName(variant) && !Choose(variant).ok()) {
    return nullptr;
  }
  return MakeBackend(variant, [name = std::string(variant)] {
    return name == kGeneric ? nullptr : Choose(name).value_or(nullptr);
  });
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterBackend({.name = kTarget,
                     .summary = "OpenCL C, on a GPU if there is one",
                     .variants = {"gpu", "cpu", kGeneric},
                     .create = Create});

}  // namespace

std::unique_ptr<Backend> MakeBackend(
    std::string_view variant, std::function<const DeviceInfo*()> find_device) {
  return std::make_unique<OpenClBackend>(variant, std::move(find_device));
}

}  // namespace heddle::opencl
