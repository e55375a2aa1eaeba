// The processor that a variant of the `cpu` target stands for.

#ifndef HEDDLE_BACKENDS_CPU_MACHINE_H_
#define HEDDLE_BACKENDS_CPU_MACHINE_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace heddle::cpu {

struct Machine {
  // "" is the host. The others are "aarch64"; "armv8.4-a" and "armv8.6-a",
  // which add dot products; and LLVM's names for x86-64 processors and levels.
  static std::optional<Machine> Find(std::string_view variant);

  // The machines that a variant has code for, the most capable first; none if
  // it is unknown. Besides those above, it may be several x86-64 ones with
  // commas between, or "multi" for every level.
  static std::vector<Machine> FindAll(std::string_view variant);

  // The least of this architecture.
  Machine Baseline() const;

  bool Has(std::string_view feature) const;
  bool is_arm() const { return architecture == "aarch64"; }
  bool has_fma() const { return is_arm() || Has("fma"); }
  bool converts_f16() const { return is_arm() || Has("f16c"); }
  // Whether one fast instruction picks any elements of that size from two
  // registers.
  bool PermutesPairs(int bytes) const {
    return Has(bytes >= 4 ? "avx512vl" : "avx512vbmi");
  }
  int vector_bytes() const;
  int vector_registers() const;

  // As LLVM takes them: "+avx,-fma".
  std::string FeatureString() const;

  std::string architecture;
  std::string processor;
  std::vector<std::string> features;  // Sorted.
  // Those that `processor` may imply, but that this host has switched off.
  std::vector<std::string> missing_features;
};

// What a host needs for the code of any of them: the architecture, then the
// features.
std::vector<std::string> Requirements(std::span<const Machine> machines);

// kUnavailable, with what is lacking, unless the host meets the requirements.
absl::Status CheckHost(std::span<const std::string> requirements);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_MACHINE_H_
