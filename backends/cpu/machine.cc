#include "heddle/backends/cpu/machine.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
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
  if (llvm::X86::parseArchX86(variant, /*Only64Bit=*/true) ==
      llvm::X86::CK_None) {
    return std::nullopt;
  }
  Machine machine = {.architecture = "x86_64",
                     .processor = std::string(variant)};
  llvm::SmallVector<llvm::StringRef> features;
  llvm::X86::getFeaturesForCPU(variant, features);
  machine.features.assign(features.begin(), features.end());
  std::ranges::sort(machine.features);
  return machine;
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

std::vector<std::string> Machine::Requirements() const {
  std::vector<std::string> requirements = {architecture};
  requirements.insert(requirements.end(), features.begin(), features.end());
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
