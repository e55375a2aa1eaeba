// Compiles a kernel ahead of time, for programs that do not link the compiler.
// This is `heddle compile` as a call; see docs/compile.md.

#ifndef HEDDLE_LIBRARY_H_
#define HEDDLE_LIBRARY_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/heddle.h"

namespace heddle {

struct Library {
  std::string name;     // Of its C function.
  std::string header;   // The text of NAME.h.
  std::string archive;  // The bytes of libNAME.a.
};

// The function takes the kernel's name if `name` is empty.
absl::StatusOr<Library> CompileLibrary(const Kernel& kernel,
                                       const Schedule& schedule,
                                       const CompileOptions& options = {},
                                       std::string_view name = "");
absl::StatusOr<Library> CompileLibrary(Function function,
                                       const CompileOptions& options = {},
                                       std::string_view name = "");

// What LoadArtifact takes. To call this, include heddle/runtime/artifact.pb.h.
class Artifact;
absl::StatusOr<Artifact> CompileArtifact(Function function,
                                         const CompileOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_LIBRARY_H_
