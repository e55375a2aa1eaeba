// The two sides of the `cpu` backend, and their registration.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/cpu/archive.h"
#include "heddle/backends/cpu/jit.h"
#include "heddle/backends/cpu/line_table.h"
#include "heddle/backends/cpu/machine.h"
#include "heddle/backends/cpu/merge_updates.h"
#include "heddle/backends/cpu/prefetch_ahead.h"
#include "heddle/backends/cpu/toolchain.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/host_executable.h"

namespace heddle::cpu {
namespace {

constexpr char kName[] = "cpu";

class CpuBackend final : public Backend {
 public:
  static std::unique_ptr<Backend> Create(std::string_view variant) {
    std::vector<Machine> machines = Machine::FindAll(variant);
    return machines.empty()
               ? nullptr
               : std::make_unique<CpuBackend>(variant, std::move(machines));
  }

  CpuBackend(std::string_view variant, std::vector<Machine> machines)
      : variant_(variant), machines_(std::move(machines)) {}

  std::string target() const override {
    return TargetName{kName, variant_}.ToString();
  }

  Capabilities capabilities() const override {
    Capabilities result = {.vector_bytes = machines_[0].vector_bytes(),
                           .vector_registers = machines_[0].vector_registers()};
    // A named variant compiles alike on every host.
    if (variant_.empty()) {
      cpu_set_t allowed;
      result.cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? CPU_COUNT(&allowed)
                         : 0;
      result.first_cache_bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE);
      result.second_cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    }
    return result;
  }

  std::vector<Pass> passes() const override {
    return {MergeUpdates(), PrefetchAhead()};
  }

  absl::StatusOr<std::string> Show(const Function& function,
                                   Listing listing) const override {
    return Translate(
        function, machines_,
        listing == Listing::kCode ? Product::kLlvmIr : Product::kAssembly);
  }

  absl::StatusOr<MappedKernel> BuildMapped(
      const Function& function) const override {
    HEDDLE_RETURN_IF_ERROR(CheckHost(Requirements(machines_)));
    // The version that a call would choose.
    const auto machine = std::ranges::find_if(machines_, [](const Machine& m) {
      return CheckHost(Requirements({&m, 1})).ok();
    });
    if (machine == machines_.end()) {
      return CheckHost(Requirements({&machines_.back(), 1}));
    }
    LineTable lines;
    HEDDLE_ASSIGN_OR_RETURN(
        const std::string object,
        Translate(function, {&*machine, 1}, Product::kObject, nullptr, &lines));
    HEDDLE_ASSIGN_OR_RETURN(LoadedKernel kernel, LoadObject(object));
    return MappedKernel{
        MakeHostExecutable(Signature::Of(Describe(function)), kernel.entry,
                           std::move(kernel.code), kernel.usual),
        lines.Ranges(object, reinterpret_cast<uintptr_t>(kernel.entry))};
  }

  std::string Fingerprint() const override {
    return ToolchainVersion() + " " + machines_[0].processor + " " +
           machines_[0].FeatureString();
  }

 private:
  absl::Status Emit(const Function& function,
                    Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(*artifact.mutable_code(),
                            Translate(function, machines_, Product::kObject));
    for (const std::string& requirement : Requirements(machines_)) {
      artifact.add_requirements(requirement);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<StaticLibrary> EmitLibrary(
      const Function& function, const Artifact& description,
      std::string_view name) const override {
    const Signature signature = Signature::Of(description);
    const CFunction entry = {std::string(name), signature.CoreParameters()};
    HEDDLE_ASSIGN_OR_RETURN(
        const std::string object,
        Translate(function, machines_, Product::kObject, &entry));
    StaticLibrary library = {.link_flags = "-lpthread -lm"};
    HEDDLE_ASSIGN_OR_RETURN(library.archive,
                            ArchiveWithRuntime(name, object, machines_[0]));
    return library;
  }

  std::string variant_;
  std::vector<Machine> machines_;
};

class CpuDevice final : public Device {
 public:
  absl::Status Probe(std::string_view variant) const override {
    const std::vector<Machine> machines = Machine::FindAll(variant);
    if (machines.empty()) {
      return absl::UnavailableError("error: unknown processor `" +
                                    std::string(variant) + "`");
    }
    return CheckHost(Requirements(machines));
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Artifact& artifact) const override {
    const std::vector<std::string> requirements(artifact.requirements().begin(),
                                                artifact.requirements().end());
    HEDDLE_RETURN_IF_ERROR(CheckHost(requirements));
    HEDDLE_ASSIGN_OR_RETURN(LoadedKernel kernel, LoadObject(artifact.code()));
    return MakeHostExecutable(Signature::Of(artifact), kernel.entry,
                              std::move(kernel.code), kernel.usual);
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterBackend(
        {.name = kName,
         .summary = "vectorized, threaded native code, through LLVM",
         .variants = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "multi",
                      "aarch64", "armv8.4-a", "armv8.6-a"},
         .create = CpuBackend::Create}) &&
    RegisterDevice(kName, std::make_unique<CpuDevice>());

}  // namespace
}  // namespace heddle::cpu
