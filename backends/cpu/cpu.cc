// The two sides of the `cpu` backend, and their registration.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/cpu/jit.h"
#include "heddle/backends/cpu/machine.h"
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
    std::optional<Machine> machine = Machine::Find(variant);
    return machine.has_value()
               ? std::make_unique<CpuBackend>(variant, *std::move(machine))
               : nullptr;
  }

  CpuBackend(std::string_view variant, Machine machine)
      : variant_(variant), machine_(std::move(machine)) {}

  std::string target() const override {
    return TargetName{kName, variant_}.ToString();
  }

  Capabilities capabilities() const override {
    return {.vector_bytes = machine_.vector_bytes(),
            .vector_registers = machine_.vector_registers()};
  }

  absl::StatusOr<std::string> Show(const Function& function,
                                   Listing listing) const override {
    return Translate(
        function, machine_,
        listing == Listing::kCode ? Product::kLlvmIr : Product::kAssembly);
  }

 private:
  absl::Status Emit(const Function& function,
                    Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(*artifact.mutable_code(),
                            Translate(function, machine_, Product::kObject));
    for (const std::string& requirement : machine_.Requirements()) {
      artifact.add_requirements(requirement);
    }
    return absl::OkStatus();
  }

  std::string variant_;
  Machine machine_;
};

class CpuDevice final : public Device {
 public:
  absl::Status Probe(std::string_view variant) const override {
    const std::optional<Machine> machine = Machine::Find(variant);
    if (!machine.has_value()) {
      return absl::UnavailableError("error: unknown processor `" +
                                    std::string(variant) + "`");
    }
    return CheckHost(machine->Requirements());
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Artifact& artifact) const override {
    const std::vector<std::string> requirements(artifact.requirements().begin(),
                                                artifact.requirements().end());
    HEDDLE_RETURN_IF_ERROR(CheckHost(requirements));
    HEDDLE_ASSIGN_OR_RETURN(LoadedKernel kernel, LoadObject(artifact.code()));
    return MakeHostExecutable(Signature::Of(artifact), kernel.entry,
                              std::move(kernel.code));
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterBackend(
        {.name = kName,
         .summary = "vectorized, threaded native code, through LLVM",
         .variants = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4",
                      "aarch64"},
         .create = CpuBackend::Create}) &&
    RegisterDevice(kName, std::make_unique<CpuDevice>());

}  // namespace
}  // namespace heddle::cpu
