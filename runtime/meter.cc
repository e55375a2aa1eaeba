#include "heddle/runtime/meter.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/base/no_destructor.h"

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, Meter> meters;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

}  // namespace

bool RegisterMeter(std::string name, Meter meter) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.meters[std::move(name)] = meter;
  return true;
}

Meter FindMeter(const std::string& name) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.meters.find(name);
  return found != registry.meters.end() ? found->second : nullptr;
}

}  // namespace heddle
