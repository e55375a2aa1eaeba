#include "heddle/backends/cuda/nvrtc.h"

#include <nvrtc.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/binary_cache.h"
#include "heddle/runtime/plan/recent.h"
#include "heddle/runtime/shared_library.h"

#define HEDDLE_NVRTC_FUNCTIONS(F) \
  F(CompileProgram)               \
  F(CreateProgram)                \
  F(DestroyProgram)               \
  F(GetCUBIN)                     \
  F(GetCUBINSize)                 \
  F(GetErrorString)               \
  F(GetNumSupportedArchs)         \
  F(GetPTX)                       \
  F(GetPTXSize)                   \
  F(GetProgramLog)                \
  F(GetProgramLogSize)            \
  F(GetSupportedArchs)            \
  F(Version)

#define HEDDLE_NVRTC(library, name, ...) \
  (library).Check((library).name(__VA_ARGS__), "nvrtc" #name)

namespace heddle::cuda {
namespace {

using Strings = std::vector<std::string>;

struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define HEDDLE_DECLARE(name) decltype(&nvrtc##name) name = nullptr;
  HEDDLE_NVRTC_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE

  absl::Status Check(nvrtcResult code, std::string_view call) const {
    if (code == NVRTC_SUCCESS) {
      return absl::OkStatus();
    }
    return absl::Status(code == NVRTC_ERROR_COMPILATION
                            ? absl::StatusCode::kInternal
                            : absl::StatusCode::kUnknown,
                        absl::StrCat("error: NVRTC's ", call, " failed with ",
                                     GetErrorString(code)));
  }

  std::string title() const {
    return absl::StrCat("NVRTC ", major, ".", minor);
  }

  int major = 0;
  int minor = 0;
  std::vector<int> architectures;
};

Strings Candidates(bool prefers_12) {
  Strings all;
  for (const bool is_12 : {prefers_12, !prefers_12}) {
    const std::string name = is_12 ? "libnvrtc.so.12" : "libnvrtc.so.13";
    if (!is_12) {  // That of the environment that built the program.
      all.emplace_back(HEDDLE_NVRTC_LIBRARY_PATH);
    }
    all.push_back(name);
    if (const char* home = std::getenv("CUDA_HOME")) {
      all.push_back(absl::StrCat(home, "/lib64/", name));
    }
    all.push_back("/usr/local/cuda/lib64/" + name);
  }
  all.emplace_back("libnvrtc.so");  // The error is the last candidate's.
  return all;
}

absl::StatusOr<Nvrtc> Open(bool prefers_12) {
  SharedLibrary library("NVRTC", "HEDDLE_NVRTC_LIBRARY",
                        Candidates(prefers_12));
  Nvrtc nvrtc;
#define HEDDLE_FIND(name) library.Find(nvrtc.name, "nvrtc" #name);
  HEDDLE_NVRTC_FUNCTIONS(HEDDLE_FIND)
#undef HEDDLE_FIND
  HEDDLE_RETURN_IF_ERROR(library.status());
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_NVRTC(nvrtc, Version, &nvrtc.major, &nvrtc.minor));
  if (nvrtc.major < 12) {
    return absl::UnavailableError("error: " + nvrtc.title() +
                                  " is too old; Heddle needs 12.0 or later");
  }
  int count = 0;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, GetNumSupportedArchs, &count));
  nvrtc.architectures.resize(count);
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_NVRTC(nvrtc, GetSupportedArchs, nvrtc.architectures.data()));
  return nvrtc;
}

const absl::StatusOr<Nvrtc>& NvrtcFor(int driver_version) {
  if (driver_version / 1000 == 12) {
    static const absl::NoDestructor older(Open(/*prefers_12=*/true));
    return *older;
  }
  static const absl::NoDestructor newer(Open(/*prefers_12=*/false));
  return *newer;
}

// The digits that end just before the first `suffix`, or 0.
int NumberBefore(std::string_view text, std::string_view suffix) {
  const size_t end = text.find(suffix);
  if (end == text.npos) {
    return 0;
  }
  text = text.substr(0, end);
  int number = 0;
  const size_t start = text.find_last_not_of("0123456789") + 1;
  return absl::SimpleAtoi(text.substr(start), &number) ? number : 0;
}

std::vector<Usage> ReadUsage(std::string_view log) {
  std::vector<Usage> all;
  const std::vector<std::string_view> parts =
      absl::StrSplit(log, "Compiling entry function '");
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = parts[i];
    all.push_back({std::string(part.substr(0, part.find('\''))),
                   NumberBefore(part, " registers"),
                   NumberBefore(part, " bytes stack frame"),
                   NumberBefore(part, " bytes spill stores"),
                   NumberBefore(part, " bytes spill loads")});
  }
  std::ranges::sort(all, {}, &Usage::kernel);
  return all;
}

absl::StatusOr<Strings> Flags(const Nvrtc& nvrtc, const std::string& source,
                              const NvrtcOptions& options) {
  const std::string& name = options.architecture;
  const std::string_view variant = std::string_view(name).substr(
      std::min(name.size(), std::string_view("sm_").size()));
  int number = 0;
  if (!absl::SimpleAtoi(variant.substr(0, variant.find_first_of("af")),
                        &number) ||
      std::ranges::count(nvrtc.architectures, number) == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "error: ", nvrtc.title(), " cannot compile for ", name,
        "\nhelp: it knows sm_", absl::StrJoin(nvrtc.architectures, ", sm_"),
        "; HEDDLE_NVRTC_LIBRARY names another NVRTC"));
  }
  Strings flags = {
      absl::StrCat("--gpu-architecture=",
                   options.wants_cubin ? "sm_" : "compute_", variant),
      "--std=c++17"};
  // It leaves out textures and the runtime's types, and so starts sooner.
  if (std::pair(nvrtc.major, nvrtc.minor) >= std::pair(12, 4) &&
      !absl::StrContains(source, "#include")) {
    flags.emplace_back("--minimal");
  }
  // Its own cache starts the driver, and drops what ptxas reports.
  if (std::pair(nvrtc.major, nvrtc.minor) >= std::pair(12, 9)) {
    flags.emplace_back("--no-cache");
  }
  if (options.strict) {
    flags.emplace_back("--fmad=false");
  }
  if (options.wants_cubin) {
    flags.emplace_back("--ptxas-options=-v");
  }
  flags.insert(flags.end(), options.more.begin(), options.more.end());
  return flags;
}

// Gives the PTX, the log and the cubin, with a zero byte after each text.
absl::StatusOr<std::string> Run(const Nvrtc& nvrtc, nvrtcProgram program,
                                const Strings& flags) {
  std::vector<const char*> words;
  words.reserve(flags.size());
  for (const std::string& flag : flags) {
    words.push_back(flag.c_str());
  }
  const absl::Status status =
      HEDDLE_NVRTC(nvrtc, CompileProgram, program,
                   static_cast<int>(words.size()), words.data());
  size_t size = 0;
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_NVRTC(nvrtc, GetProgramLogSize, program, &size));
  std::string log(size, '\0');
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_NVRTC(nvrtc, GetProgramLog, program, log.data()));
  std::erase(log, '\0');
  // The limit depends on NVRTC's version, so it is left to say.
  if (!status.ok() && absl::StrContains(log, "parameter space overflowed")) {
    return absl::InvalidArgumentError(absl::StrCat(
        "error: a kernel's arguments take ",
        NumberBefore(log, " bytes required"), " bytes, but ", nvrtc.title(),
        " allows ", NumberBefore(log, " bytes allowed"),
        "\nhelp: use fewer arrays in one stage; each brings its strides"));
  }
  if (!status.ok()) {
    return absl::Status(
        status.code(),
        absl::StrCat(status.message(), "; the log of ", nvrtc.title(), ":\n",
                     log.substr(0, log.find_last_not_of('\n') + 1),
                     "\nhelp: `heddle show --stage code` prints the source"));
  }
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, GetPTXSize, program, &size));
  std::string ptx(size, '\0');
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, GetPTX, program, ptx.data()));
  std::erase(ptx, '\0');
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, GetCUBINSize, program, &size));
  std::string cubin(size, '\0');
  if (size > 0) {
    HEDDLE_RETURN_IF_ERROR(
        HEDDLE_NVRTC(nvrtc, GetCUBIN, program, cubin.data()));
  }
  return ptx + '\0' + log + '\0' + cubin;
}

absl::StatusOr<std::string> Run(const Nvrtc& nvrtc, const std::string& source,
                                const Strings& flags) {
  nvrtcProgram program = nullptr;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, CreateProgram, &program,
                                      source.c_str(), "kernels.cu", 0, nullptr,
                                      nullptr));
  absl::StatusOr<std::string> result = Run(nvrtc, program, flags);
  HEDDLE_RETURN_IF_ERROR(HEDDLE_NVRTC(nvrtc, DestroyProgram, &program));
  return result;
}

}  // namespace

absl::StatusOr<Compiled> CompileSource(const std::string& source,
                                       const NvrtcOptions& options) {
  static absl::NoDestructor<plan::Recent<std::string>> recent;

  const absl::StatusOr<Nvrtc>& nvrtc = NvrtcFor(options.driver_version);
  HEDDLE_RETURN_IF_ERROR(nvrtc.status());
  HEDDLE_ASSIGN_OR_RETURN(const Strings flags, Flags(*nvrtc, source, options));
  const std::string key = absl::StrCat(nvrtc->title(), "\n",
                                       absl::StrJoin(flags, " "), "\n", source);
  HEDDLE_ASSIGN_OR_RETURN(
      const std::string all,
      recent->Get(key, [&]() -> absl::StatusOr<std::string> {
        const char* folder = std::getenv("HEDDLE_CUDA_CACHE");
        if (folder == nullptr || *folder == '\0') {
          return Run(*nvrtc, source, flags);
        }
        if (std::string kept = plan::FindBinary(folder, key); !kept.empty()) {
          return kept;
        }
        HEDDLE_ASSIGN_OR_RETURN(std::string made, Run(*nvrtc, source, flags));
        if (const absl::Status status = plan::KeepBinary(folder, key, made);
            !status.ok()) {
          std::fprintf(stderr, "warning: HEDDLE_CUDA_CACHE: %s\n",
                       std::string(status.message()).c_str());
        }
        return made;
      }));
  Strings parts = absl::StrSplit(all, absl::MaxSplits('\0', 2));
  parts.resize(3);
  Compiled compiled = {.ptx = std::move(parts[0]),
                       .cubin = std::move(parts[2]),
                       .log = std::move(parts[1])};
  compiled.usage = ReadUsage(compiled.log);
  return compiled;
}

absl::StatusOr<std::vector<int>> KnownArchitectures(int driver_version) {
  const absl::StatusOr<Nvrtc>& nvrtc = NvrtcFor(driver_version);
  HEDDLE_RETURN_IF_ERROR(nvrtc.status());
  return nvrtc->architectures;
}

}  // namespace heddle::cuda
