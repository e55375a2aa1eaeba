#include "heddle/kernel_cache.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/large_stack.h"
#include "heddle/passes/autoschedule/autoschedule.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/runtime/plan/binary_cache.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostFiles = 2000;

// Changes when the file is rebuilt or replaced. The program's own has no path.
std::string Stamp(const char* path) {
  struct stat file = {};
  stat(*path == '\0' ? "/proc/self/exe" : path, &file);
  return absl::StrCat(file.st_ino, " ", file.st_size, " ", file.st_mtim.tv_sec,
                      ".", file.st_mtim.tv_nsec, "\n");
}

// Of the loaded file that holds `address`, and of those loaded from beside it:
// a build may make a shared library of each target.
std::string StampsAround(const void* address) {
  Dl_info info;
  link_map* holder = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&holder),
              RTLD_DL_LINKMAP) == 0) {
    return Stamp("");
  }
  struct Search {
    fs::path folder;
    std::string stamps;
  } search = {fs::path(holder->l_name).parent_path()};
  if (search.folder.empty()) {
    return Stamp(holder->l_name);
  }
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t /*size*/, void* data) {
        auto& [folder, stamps] = *static_cast<Search*>(data);
        if (fs::path(file->dlpi_name).parent_path() == folder) {
          stamps += Stamp(file->dlpi_name);
        }
        return 0;
      },
      &search);
  return search.stamps;
}

// Taken at start-up, since the files may be replaced while this process runs.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
const absl::NoDestructor<std::string> kCompiler(StampsAround(&kMostFiles));

// Empty if the kernel is not one to keep.
std::string KeyOf(const Kernel& kernel, const Schedule& schedule,
                  const Backend& backend, const CompileOptions& options) {
  std::string fingerprint = backend.Fingerprint();
  if (!fingerprint.empty() && autoschedule::HasAuto(schedule)) {
    absl::StrAppend(
        &fingerprint, "\n", backend.capabilities().cores, " ",
        absl::StrJoin(options.sizes, ",", absl::PairFormatter("=")));
  }
  absl::StatusOr<std::string> program;
  if (!fingerprint.empty()) {
    RunOnLargeStack([&] { program = Serialize(Module{{kernel}, {schedule}}); });
  }
  return program.ok() ? absl::StrCat(*kCompiler, StampsAround(&typeid(backend)),
                                     backend.target(),
                                     options.strict ? " strict\n" : "\n",
                                     fingerprint, "\n", *program)
                      : "";
}

// Past the limit, the older half goes. Another process may be doing the same.
void Trim(const std::string& folder) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (fs::directory_iterator entry(folder, ignored); entry != end(entry);
       entry.increment(ignored)) {
    if (plan::IsBinaryName(entry->path().filename().string())) {
      files.emplace_back(fs::file_time_type(), entry->path());
    }
  }
  if (files.size() <= kMostFiles) {
    return;
  }
  for (auto& [time, path] : files) {
    time = fs::last_write_time(path, ignored);
  }
  std::ranges::sort(files);
  for (size_t i = 0; i < files.size() - kMostFiles / 2; ++i) {
    fs::remove(files[i].second, ignored);
  }
}

}  // namespace

KernelCache KernelCache::Default() {
  if (const char* folder = std::getenv("HEDDLE_KERNEL_CACHE")) {
    return KernelCache(folder);
  }
  for (const auto& [name, rest] :
       {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", "/.cache")}) {
    if (const char* base = std::getenv(name); base != nullptr && *base == '/') {
      return KernelCache(absl::StrCat(base, rest, "/heddle/kernels"));
    }
  }
  return KernelCache("");
}

absl::StatusOr<std::unique_ptr<Executable>> KernelCache::Compile(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options) const {
  const auto backend = CreateBackend(options.target);
  const std::string key = folder_.empty() || !backend.ok() ||
                                  !options.passes.empty() || options.observer ||
                                  !ProbeTarget(options.target).ok()
                              ? ""
                              : KeyOf(kernel, schedule, **backend, options);
  if (key.empty()) {
    return heddle::Compile(kernel, schedule, options);
  }
  if (auto kept = LoadSerializedArtifact(plan::FindBinary(folder_, key));
      kept.ok()) {
    return kept;
  }
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, schedule, options));
  HEDDLE_ASSIGN_OR_RETURN(function,
                          LowerForTarget(std::move(function), options));
  absl::StatusOr<Artifact> artifact;
  RunOnLargeStack([&] { artifact = (*backend)->Compile(function); });
  HEDDLE_RETURN_IF_ERROR(artifact.status());
  if (const auto bytes = SerializeArtifact(*artifact);
      bytes.ok() && plan::KeepBinary(folder_, key, *bytes).ok()) {
    Trim(folder_);
  }
  return LoadArtifact(*artifact);
}

}  // namespace heddle
