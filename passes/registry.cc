#include "heddle/passes/registry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/passes/pipeline.h"

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, Pass> passes;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

absl::Status UnknownPass(const std::string& name, std::span<const Pass> known) {
  std::vector<std::string> names;
  for (const Pass& pass : known) {
    names.push_back(pass.name);
  }
  names.emplace_back(kStandardPasses);
  return Diagnostic({}, absl::StrCat("there is no pass `", name, "`"))
      .Suggest(name, names)
      .Help("the passes are " + absl::StrJoin(names, ", "))
      .status();
}

}  // namespace

bool RegisterPass(Pass pass) {
  ABSL_CHECK(pass.function && !pass.name.empty() &&
             pass.name.find(',') == std::string::npos)
      << "a pass needs a function, and a name with no comma";
  const bool is_standard =
      pass.name == kStandardPasses ||
      std::ranges::count(StandardPipeline(), pass.name, &Pass::name) > 0;
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto [entry, is_new] = registry.passes.try_emplace(pass.name);
  ABSL_CHECK(is_new && !is_standard) << "two passes are named " << pass.name;
  entry->second = std::move(pass);
  return true;
}

std::vector<Pass> RegisteredPasses() {
  std::vector<Pass> passes = StandardPipeline();
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  for (const auto& [name, pass] : registry.passes) {
    passes.push_back(pass);
  }
  return passes;
}

absl::StatusOr<std::vector<Pass>> FindPasses(
    const std::vector<std::string>& names, std::span<const Pass> others) {
  std::vector<Pass> known = RegisteredPasses();
  known.insert(known.end(), others.begin(), others.end());
  std::vector<Pass> passes;
  for (const std::string& name : names) {
    if (name == kStandardPasses) {
      const std::vector<Pass> standard = StandardPipeline();
      passes.insert(passes.end(), standard.begin(), standard.end());
      continue;
    }
    const auto found = std::ranges::find(known, name, &Pass::name);
    if (found == known.end()) {
      return UnknownPass(name, known);
    }
    passes.push_back(*found);
  }
  return passes;
}

}  // namespace heddle
