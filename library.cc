#include "heddle/library.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/c_header.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/large_stack.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle {
namespace {

// Lowers `function` for the target, and gives `emit` the backend and that.
template <typename Result, typename Emit>
absl::StatusOr<Result> WithBackend(Function function,
                                   const CompileOptions& options,
                                   const Emit& emit) {
  if (options.target == kInterpreterTarget) {
    return Diagnostic({}, "`interp` runs a kernel as written, and has no code")
        .Help("choose a target that compiles, such as `cpu`")
        .status();
  }
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
  HEDDLE_ASSIGN_OR_RETURN(function,
                          LowerForTarget(std::move(function), options));
  absl::StatusOr<Result> result;
  RunOnLargeStack([&] { result = emit(*backend, function); });
  return result;
}

}  // namespace

absl::StatusOr<Library> CompileLibrary(const Kernel& kernel,
                                       const Schedule& schedule,
                                       const CompileOptions& options,
                                       std::string_view name) {
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, schedule, options));
  return CompileLibrary(std::move(function), options, name);
}

absl::StatusOr<Library> CompileLibrary(Function function,
                                       const CompileOptions& options,
                                       std::string_view name) {
  const std::string chosen(name.empty() ? function.name : name);
  if (const absl::Status status = CheckCName(chosen); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        status.message(),
        "\nhelp: give the function another name with `--name`, or with "
        "`function_name` in Bazel"));
  }
  return WithBackend<Library>(
      std::move(function), options,
      [&](const Backend& backend,
          const Function& lowered) -> absl::StatusOr<Library> {
        HEDDLE_ASSIGN_OR_RETURN(StaticLibrary code,
                                backend.CompileLibrary(lowered, chosen));
        return Library{
            .name = chosen,
            .header = CHeader(lowered, {.name = chosen,
                                        .target = backend.target(),
                                        .link_flags = code.link_flags}),
            .archive = std::move(code.archive)};
      });
}

absl::StatusOr<Artifact> CompileArtifact(Function function,
                                         const CompileOptions& options) {
  return WithBackend<Artifact>(
      std::move(function), options,
      [](const Backend& backend, const Function& lowered) {
        return backend.Compile(lowered);
      });
}

}  // namespace heddle
