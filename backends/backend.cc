#include "heddle/backends/backend.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, BackendInfo> backends;
};

Registry& GetRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

Artifact::Parameter::Kind KindOf(BufferBinding::Access access) {
  if (access == BufferBinding::Access::kRead) {
    return Artifact::Parameter::INPUT;
  }
  return access == BufferBinding::Access::kWrite ? Artifact::Parameter::OUTPUT
                                                 : Artifact::Parameter::INOUT;
}

absl::Status UnknownTarget(std::string_view target,
                           const std::vector<BackendInfo>& backends) {
  std::vector<std::string> known;
  for (const BackendInfo& info : backends) {
    known.push_back(info.name);
    for (const std::string& variant : info.variants) {
      known.push_back(TargetName{info.name, variant}.ToString());
    }
  }
  return Diagnostic({}, absl::StrCat("unknown target `", target, "`"))
      .Suggest(target, known)
      .Help(known.empty()
                ? "no backend is linked into this program"
                : "the compiler's targets are " + absl::StrJoin(known, ", "))
      .status();
}

}  // namespace

Artifact Backend::Describe(const Function& function) const {
  Artifact artifact;
  artifact.set_format_version(kArtifactVersion);
  artifact.set_target(target());
  artifact.set_kernel_name(function.name);
  auto binding = function.buffer_map.begin();
  for (Expr variable : function.parameters) {
    Artifact::Parameter& parameter = *artifact.add_parameters();
    parameter.set_name(variable.name());
    Scalar element = variable.type().scalar();
    if (element == Scalar::kHandle) {
      ABSL_CHECK(binding != function.buffer_map.end() &&
                 binding->handle == variable);
      element = binding->buffer.element;
      parameter.set_kind(KindOf(binding->access));
      parameter.set_rank(binding->rank);
      parameter.set_location(binding->location.ToString());
      ++binding;
    }
    const DLDataType dtype = ToDlpack(element);
    parameter.set_type_code(dtype.code);
    parameter.set_type_bits(dtype.bits);
  }
  return artifact;
}

absl::StatusOr<Artifact> Backend::Compile(const Function& function) const {
  Artifact artifact = Describe(function);
  HEDDLE_RETURN_IF_ERROR(Emit(function, artifact));
  return artifact;
}

absl::StatusOr<std::unique_ptr<Executable>> Backend::Build(
    const Function& function) const {
  HEDDLE_RETURN_IF_ERROR(ProbeTarget(target()));
  HEDDLE_ASSIGN_OR_RETURN(const Artifact artifact, Compile(function));
  return LoadArtifact(artifact);
}

absl::StatusOr<MappedKernel> Backend::BuildMapped(
    const Function& /*function*/) const {
  return ErrorAt(
      {}, absl::StrCat("the target `", target(), "` cannot be profiled"));
}

absl::StatusOr<StaticLibrary> Backend::CompileLibrary(
    const Function& function, std::string_view name) const {
  return EmitLibrary(function, Describe(function), name);
}

absl::StatusOr<StaticLibrary> Backend::EmitLibrary(
    const Function& /*function*/, const Artifact& /*description*/,
    std::string_view /*name*/) const {
  return ErrorAt({}, absl::StrCat("the target `", target(),
                                  "` cannot compile a kernel to a library"));
}

bool RegisterBackend(BackendInfo info) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto [entry, is_new] = registry.backends.try_emplace(info.name);
  ABSL_CHECK(is_new) << "two backends are named " << info.name;
  entry->second = std::move(info);
  return true;
}

std::vector<BackendInfo> RegisteredBackends() {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  std::vector<BackendInfo> backends;
  backends.reserve(registry.backends.size());
  for (const auto& [name, info] : registry.backends) {
    backends.push_back(info);
  }
  return backends;
}

absl::StatusOr<std::unique_ptr<Backend>> CreateBackend(
    std::string_view target) {
  const TargetName parts = TargetName::Parse(target);
  const std::vector<BackendInfo> backends = RegisteredBackends();
  const auto found =
      std::ranges::find(backends, parts.name, &BackendInfo::name);
  if (found != backends.end()) {
    if (std::unique_ptr<Backend> backend = found->create(parts.variant)) {
      return backend;
    }
  }
  return UnknownTarget(target, backends);
}

}  // namespace heddle
