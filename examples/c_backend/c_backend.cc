// The two sides of the backend `c`, and their registration. An artifact holds C
// source, which the device compiles as it loads it.

#include <dlfcn.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "c_compiler.h"
#include "c_source.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/host_executable.h"

namespace c_backend {
namespace {

constexpr char kName[] = "c";
// How hard the C compiler tries, as in the target "c:O3".
constexpr const char* kVariants[] = {"O0", "O1", "O2", "O3"};

bool IsVariant(std::string_view variant) {
  return variant.empty() || std::ranges::count(kVariants, variant) > 0;
}

std::string Optimization(const std::string& variant) {
  return variant.empty() ? "-O2" : "-" + variant;
}

class CBackend final : public heddle::Backend {
 public:
  static std::unique_ptr<Backend> Create(std::string_view variant) {
    return IsVariant(variant) ? std::make_unique<CBackend>(variant) : nullptr;
  }

  explicit CBackend(std::string_view variant) : variant_(variant) {}

  std::string target() const override {
    return heddle::TargetName{kName, variant_}.ToString();
  }

  // No vectors of its own, and no grid.
  heddle::Capabilities capabilities() const override { return {}; }

  absl::StatusOr<std::string> Show(const heddle::Function& function,
                                   heddle::Listing listing) const override {
    std::string source = WriteC(function);
    if (listing == heddle::Listing::kCode) {
      return source;
    }
    return CompileToAssembly(source, Optimization(variant_));
  }

 private:
  absl::Status Emit(const heddle::Function& function,
                    heddle::Artifact& artifact) const override {
    artifact.set_code(WriteC(function));
    return absl::OkStatus();
  }

  std::string variant_;
};

class CDevice final : public heddle::Device {
 public:
  absl::Status Probe(std::string_view variant) const override {
    return IsVariant(variant)
               ? FindCompiler()
               : absl::UnavailableError("error: `c` has no variant `" +
                                        std::string(variant) + "`");
  }

  absl::StatusOr<std::unique_ptr<heddle::Executable>> Load(
      const heddle::Artifact& artifact) const override {
    const std::string variant =
        heddle::TargetName::Parse(artifact.target()).variant;
    HEDDLE_RETURN_IF_ERROR(Probe(variant));
    HEDDLE_ASSIGN_OR_RETURN(
        std::shared_ptr<void> library,
        CompileAndLoad(artifact.code(), Optimization(variant)));
    void* runtime = dlsym(library.get(), kRuntimeSymbol);
    void* kernel = dlsym(library.get(), kKernelSymbol);
    if (runtime == nullptr || kernel == nullptr) {
      return absl::InvalidArgumentError("error: the artifact holds no kernel");
    }
    *static_cast<Runtime*>(runtime) = Runtime();
    // This checks the arguments, and packs those that have other strides.
    return heddle::MakeHostExecutable(heddle::Signature::Of(artifact),
                                      reinterpret_cast<HeddleKernel>(kernel),
                                      std::move(library));
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    heddle::RegisterBackend(
        {.name = kName,
         .summary = "portable C, through the system's compiler",
         .variants = {std::begin(kVariants), std::end(kVariants)},
         .create = CBackend::Create}) &&
    heddle::RegisterDevice(kName, std::make_unique<CDevice>());

}  // namespace
}  // namespace c_backend
