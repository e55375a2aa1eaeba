#include "heddle/runtime/device.h"

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Device>> devices;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

absl::StatusOr<const Device*> FindDevice(const std::string& name) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.devices.find(name);
  if (found == registry.devices.end()) {
    return absl::UnavailableError(absl::StrCat(
        "error: this program has no device that runs `", name, "` code"));
  }
  return found->second.get();
}

}  // namespace

TargetName TargetName::Parse(std::string_view target) {
  const size_t colon = target.find(':');
  if (colon == std::string_view::npos) {
    return {.name = std::string(target)};
  }
  return {.name = std::string(target.substr(0, colon)),
          .variant = std::string(target.substr(colon + 1))};
}

std::string TargetName::ToString() const {
  return variant.empty() ? name : absl::StrCat(name, ":", variant);
}

bool RegisterDevice(std::string name, std::unique_ptr<Device> device) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto [entry, is_new] =
      registry.devices.try_emplace(std::move(name), std::move(device));
  ABSL_CHECK(is_new) << "two devices are named " << entry->first;
  return true;
}

absl::Status ProbeTarget(std::string_view target) {
  const TargetName parts = TargetName::Parse(target);
  const absl::StatusOr<const Device*> device = FindDevice(parts.name);
  return device.ok() ? (*device)->Probe(parts.variant) : device.status();
}

absl::StatusOr<std::unique_ptr<Executable>> LoadArtifact(
    const Artifact& artifact) {
  if (artifact.format_version() != kArtifactVersion) {
    return absl::InvalidArgumentError(absl::StrCat(
        "error: the artifact has format version ", artifact.format_version(),
        ", but this runtime reads version ", kArtifactVersion,
        "\nhelp: compile the kernel again"));
  }
  const absl::StatusOr<const Device*> device =
      FindDevice(TargetName::Parse(artifact.target()).name);
  if (!device.ok()) {
    return device.status();
  }
  return (*device)->Load(artifact);
}

}  // namespace heddle
