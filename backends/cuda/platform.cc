#include "heddle/backends/cuda/platform.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/driver.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"

namespace heddle::cuda {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Platform>> platforms;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

absl::StatusOr<Variant> ParseVariant(std::string_view text) {
  if (const std::optional<Variant> variant = Variant::Parse(text)) {
    return *variant;
  }
  return absl::UnavailableError(
      absl::StrCat("error: `", text,
                   "` is neither a GPU's number nor an architecture from "
                   "sm_80 on"));
}

std::shared_ptr<plan::Queue> MakeQueue(const std::string& target,
                                       PrimaryContext& context, CUstream stream,
                                       Return when) {
  return plan::Queue::Create(
      MakeDriver(target, context, stream, when),
      /*pool_bytes=*/std::min(context.gpu().memory_bytes / 8,
                              int64_t{2} << 30));
}

class PlatformDevice final : public Device {
 public:
  explicit PlatformDevice(Platform& platform) : platform_(platform) {}

  absl::Status Probe(std::string_view text) const override {
    HEDDLE_ASSIGN_OR_RETURN(const Variant variant, ParseVariant(text));
    return platform_.Choose(variant).status();
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(
        Variant variant,
        ParseVariant(TargetName::Parse(artifact.target()).variant));
    if (!artifact.requirements().empty()) {
      variant.architecture = Architecture::Parse(artifact.requirements(0));
    }
    HEDDLE_ASSIGN_OR_RETURN(const std::shared_ptr<plan::Queue> queue,
                            platform_.DefaultQueue(variant));
    return queue->Load(artifact);
  }

 private:
  Platform& platform_;
};

}  // namespace

Platform& Platform::Register(std::string name, OpenApi open) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  std::unique_ptr<Platform>& platform = registry.platforms[name];
  platform.reset(new Platform(name, open));
  RegisterDevice(std::move(name), std::make_unique<PlatformDevice>(*platform));
  return *platform;
}

Platform* Platform::Find(const std::string& name) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.platforms.find(name);
  return found != registry.platforms.end() ? found->second.get() : nullptr;
}

int Platform::DriverVersion() const {
  const absl::StatusOr<const Api*> api = open_();
  int version = 0;
  return api.ok() && (*api)->DriverGetVersion(&version) == CUDA_SUCCESS
             ? version
             : 0;
}

const absl::StatusOr<std::vector<Gpu>>& Platform::Gpus() {
  std::call_once(listed_, [&] {
    const absl::StatusOr<const Api*> api = open_();
    gpus_ = api.ok() ? ListGpus(**api) : api.status();
  });
  return gpus_;
}

absl::StatusOr<const Gpu*> Platform::Choose(const Variant& variant) {
  const absl::StatusOr<std::vector<Gpu>>& gpus = Gpus();
  return gpus.ok() ? cuda::Choose(variant, *gpus) : gpus.status();
}

absl::StatusOr<const Platform::Opened*> Platform::Open(const Variant& variant) {
  HEDDLE_ASSIGN_OR_RETURN(const Gpu* gpu, Choose(variant));
  HEDDLE_ASSIGN_OR_RETURN(const Api* api, open_());
  const std::lock_guard lock(mutex_);
  Opened& opened = opened_[gpu->ordinal];
  if (opened.context == nullptr) {
    CUcontext handle = nullptr;
    HEDDLE_RETURN_IF_ERROR(
        HEDDLE_CU(*api, DevicePrimaryCtxRetain, &handle, gpu->handle));
    opened.context = std::make_unique<PrimaryContext>(*api, *gpu, handle);
  }
  if (opened.queue == nullptr) {
    // Such a stream waits for the null stream, where most programs do all.
    CUstream stream = nullptr;
    HEDDLE_RETURN_IF_ERROR(HEDDLE_CU_IN(*opened.context, StreamCreate, &stream,
                                        CU_STREAM_DEFAULT));
    opened.queue = MakeQueue(name_, *opened.context, stream, Return::kWhenDone);
  }
  return &opened;
}

absl::StatusOr<std::shared_ptr<plan::Queue>> Platform::DefaultQueue(
    const Variant& variant) {
  HEDDLE_ASSIGN_OR_RETURN(const Opened* opened, Open(variant));
  return opened->queue;
}

absl::StatusOr<std::shared_ptr<plan::Queue>> Platform::UseStream(
    const Variant& variant, CUstream stream) {
  // The pool reuses memory on the strength of one order of commands.
  if (stream == CU_STREAM_PER_THREAD) {
    return absl::InvalidArgumentError(
        "error: a queue needs one stream, but CU_STREAM_PER_THREAD is another "
        "for each thread");
  }
  HEDDLE_ASSIGN_OR_RETURN(const Opened* opened, Open(variant));
  PrimaryContext& context = *opened->context;
  CUcontext owner = nullptr;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU_IN(context, StreamGetCtx, stream, &owner));
  if (owner != context.handle()) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: the stream is not of the primary context of GPU ",
                     context.gpu().ordinal,
                     "\nhelp: for another GPU, give a target such "
                     "as `",
                     name_, ":1`"));
  }
  return MakeQueue(name_, context, stream, Return::kWhenQueued);
}

absl::StatusOr<std::pair<Platform*, Variant>> ResolveTarget(
    std::string_view target) {
  const TargetName parts = TargetName::Parse(target);
  Platform* platform = Platform::Find(parts.name);
  if (platform == nullptr) {
    return absl::UnavailableError(absl::StrCat(
        "error: this program has no CUDA target `", parts.name, "`"));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Variant variant, ParseVariant(parts.variant));
  return std::pair(platform, variant);
}

}  // namespace heddle::cuda
