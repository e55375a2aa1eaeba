#include "heddle/runtime/inventory.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::vector<Hardware> (*)()> lists;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

}  // namespace

bool RegisterInventory(std::string name, std::vector<Hardware> (*list)()) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.lists[std::move(name)] = list;
  return true;
}

std::vector<Hardware> ListHardware(const std::string& name) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.lists.find(name);
  return found != registry.lists.end() ? found->second()
                                       : std::vector<Hardware>();
}

}  // namespace heddle
