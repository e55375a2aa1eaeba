// The compiler side of a backend, and the registry of backends. The other side
// is a Device, in heddle/runtime/device.h; an Artifact joins the two.

#ifndef HEDDLE_BACKENDS_BACKEND_H_
#define HEDDLE_BACKENDS_BACKEND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/executable.h"

namespace heddle {

// What schedules and passes may want to know of a target.
struct Capabilities {
  int vector_bytes = 0;  // Of a native vector; 0 if there are none.
  int vector_registers = 0;
  // It runs blocks of threads, so loops keep the axes that they are bound to.
  bool has_grid = false;
  bool has_f64 = true;

  // For the autoscheduler, which has a middling value for each that is 0.
  int cores = 0;  // On a grid, the blocks that run at once.
  int64_t first_cache_bytes = 0;
  int64_t second_cache_bytes = 0;  // Of one core.
  int64_t block_threads = 0;
  int64_t shared_bytes = 0;
  // Those of `tensorize` and `copy_with` that are instructions on the grid.
  // They have static storage.
  std::span<const std::string_view> atoms;
};

enum class Listing : uint8_t {
  kCode,      // What the backend hands to its toolchain.
  kAssembly,  // What comes back.
};

// A kernel for programs to link.
struct StaticLibrary {
  std::string archive;     // The bytes of the `.a`.
  std::string link_flags;  // What must follow it on the linker's command line.
};

// Machine code in this process, and the statement that it was made from.
struct CodeRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  const Stmt* statement = nullptr;
};

struct MappedKernel {
  std::unique_ptr<Executable> executable;
  std::vector<CodeRange> ranges;  // In rising order.
};

// Compiles for one target. Its methods take a function that has been through
// the standard pipeline and then passes().
class Backend {
 public:
  virtual ~Backend() = default;

  // "name[:variant]".
  virtual std::string target() const = 0;
  virtual Capabilities capabilities() const = 0;
  // To run after the standard pipeline.
  virtual std::vector<Pass> passes() const { return {}; }

  // Refuses what is beyond the target's limits, as Compile would, but sooner.
  virtual absl::Status Check(const Function&) const { return absl::OkStatus(); }

  virtual absl::StatusOr<std::string> Show(const Function& function,
                                           Listing listing) const = 0;

  // To call this, include heddle/runtime/artifact.pb.h.
  absl::StatusOr<Artifact> Compile(const Function& function) const;

  // Compiles and loads. kUnavailable if the target cannot run here.
  absl::StatusOr<std::unique_ptr<Executable>> Build(
      const Function& function) const;

  // The same code as Build's, with a map for a profiler, which points into
  // `function`. By default, a backend refuses.
  virtual absl::StatusOr<MappedKernel> BuildMapped(
      const Function& function) const;

  // All that the code depends on besides the function, the target's name and
  // this program: the toolchain's version, say, and the hardware at hand. With
  // none, which is the default, a KernelCache keeps nothing.
  virtual std::string Fingerprint() const { return ""; }

  // Compiles to a library that defines the C function `name`, as CHeader in
  // heddle/backends/c_header.h declares it, and heddle/runtime/core/api.h.
  absl::StatusOr<StaticLibrary> CompileLibrary(const Function& function,
                                               std::string_view name) const;

 protected:
  // The function's artifact, without the code.
  Artifact Describe(const Function& function) const;

 private:
  // Sets the artifact's code and requirements; the rest is filled in already.
  virtual absl::Status Emit(const Function& function,
                            Artifact& artifact) const = 0;

  // `description` is what Describe gives. By default, a backend refuses.
  virtual absl::StatusOr<StaticLibrary> EmitLibrary(
      const Function& function, const Artifact& description,
      std::string_view name) const;
};

struct BackendInfo {
  std::string name;
  std::string summary;  // One line, for lists.
  // The variants to list and to suggest. `create` may take others.
  std::vector<std::string> variants;
  // Gives null for a variant that it does not know. The default one is "".
  std::function<std::unique_ptr<Backend>(std::string_view variant)> create;
};

// Call it from a static initializer in an `alwayslink` target. Returns true.
bool RegisterBackend(BackendInfo info);

// Sorted by name.
std::vector<BackendInfo> RegisteredBackends();

// An unknown "name[:variant]" is kInvalidArgument, with a suggestion.
absl::StatusOr<std::unique_ptr<Backend>> CreateBackend(std::string_view target);

}  // namespace heddle

#endif  // HEDDLE_BACKENDS_BACKEND_H_
