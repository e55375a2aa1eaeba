#include "heddle/backends/cpu/machine.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace heddle::cpu {
namespace {

#if defined(__aarch64__)
constexpr std::string_view kHostArchitecture = "aarch64";
#else
constexpr std::string_view kHostArchitecture = "x86_64";
#endif

Machine DetectHost() {
  Machine host = {.architecture = std::string(kHostArchitecture),
                  .processor = llvm::sys::getHostCPUName().str()};
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    (feature.getValue() ? host.features : host.missing_features)
        .push_back(feature.getKey().str());
  }
  std::ranges::sort(host.features);
  std::ranges::sort(host.missing_features);
  return host;
}

}  // namespace

std::optional<Machine> Machine::Find(std::string_view variant) {
  if (variant.empty()) {
    return DetectHost();
  }
  if (variant == "aarch64") {
    return Machine{.architecture = "aarch64", .processor = "generic"};
  }
  if (variant == "armv8.4-a" || variant == "armv8.6-a") {
    Machine machine = {"aarch64", "generic", {"dotprod"}};
    if (variant == "armv8.6-a") {
      machine.features.emplace_back("i8mm");
    }
    return machine;
  }
  if (llvm::X86::parseArchX86(variant, /*Only64Bit=*/true) ==
      llvm::X86::CK_None) {
    return std::nullopt;
  }
  Machine machine = {.architecture = "x86_64",
                     .processor = std::string(variant)};
  llvm::SmallVector<llvm::StringRef> features;
  llvm::X86::getFeaturesForCPU(variant, features);
  llvm::StringMap<bool> all;
  for (const llvm::StringRef feature : features) {
    all[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, all);
  }
  machine.features.assign(all.keys().begin(), all.keys().end());
  std::ranges::sort(machine.features);
  return machine;
}

std::vector<Machine> Machine::FindAll(std::string_view variant) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(variant == "multi" ? "x86-64-v4,x86-64-v3,x86-64-v2,x86-64"
                                     : variant)
      .split(names, ',');
  std::vector<Machine> machines;
  for (const llvm::StringRef name : names) {
    std::optional<Machine> machine = Find(name);
    if (!machine || (names.size() > 1 && (name.empty() || machine->is_arm()))) {
      return {};
    }
    if (std::ranges::count(machines, machine->processor, &Machine::processor) ==
        0) {
      machines.push_back(*std::move(machine));
    }
  }
  std::ranges::stable_sort(machines, [](const Machine& a, const Machine& b) {
    return std::pair(a.vector_bytes(), a.features.size()) >
           std::pair(b.vector_bytes(), b.features.size());
  });
  return machines;
}

Machine Machine::Baseline() const {
  return {.architecture = architecture,
          .processor = is_arm() ? "generic" : "x86-64"};
}

bool Machine::Has(std::string_view feature) const {
  return std::binary_search(features.begin(), features.end(), feature);
}

int Machine::vector_bytes() const {
  if (Has("avx512bw")) {
    return 64;
  }
  return Has("avx2") || Has("avx") ? 32 : 16;
}

int Machine::vector_registers() const {
  return is_arm() || Has("avx512bw") ? 32 : 16;
}

std::string Machine::FeatureString() const {
  std::string text;
  for (const std::string& feature : features) {
    text.append(text.empty() ? "+" : ",+").append(feature);
  }
  for (const std::string& feature : missing_features) {
    text.append(text.empty() ? "-" : ",-").append(feature);
  }
  return text;
}

std::vector<std::string> Requirements(std::span<const Machine> machines) {
  std::vector<std::string> requirements = {machines[0].architecture};
  for (const std::string& feature : machines[0].features) {
    if (std::ranges::all_of(machines,
                            [&](const Machine& m) { return m.Has(feature); })) {
      requirements.push_back(feature);
    }
  }
  return requirements;
}

absl::Status CheckHost(std::span<const std::string> requirements) {
  const Machine host = DetectHost();
  if (requirements.empty() || requirements.front() != host.architecture) {
    return absl::UnavailableError(
        "error: the code is not for this machine's architecture, " +
        host.architecture);
  }
  std::string lacking;
  for (const std::string& feature : requirements.subspan(1)) {
    if (std::ranges::binary_search(host.missing_features, feature)) {
      lacking.append(lacking.empty() ? "" : ", ").append(feature);
    }
  }
  return lacking.empty()
             ? absl::OkStatus()
             : absl::UnavailableError("error: this processor lacks " + lacking);
}

}  // namespace heddle::cpu
