#include "heddle/backends/cuda/backend.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/code.h"
#include "heddle/backends/cuda/hardware.h"
#include "heddle/backends/cuda/nvrtc.h"
#include "heddle/backends/cuda/platform.h"
#include "heddle/backends/cuda/source/source.h"
#include "heddle/backends/plan/compile.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/gpu/lower.h"
#include "heddle/passes/gpu/program.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle::cuda {
namespace {

// The first with the most shared memory.
constexpr Architecture kRoomiest = {90};

struct Translation {
  Architecture architecture;
  gpu::Program program;
  Source source;
};

absl::StatusOr<Translation> TranslateFor(const Function& function,
                                         Architecture architecture) {
  Translation result = {architecture};
  HEDDLE_ASSIGN_OR_RETURN(result.program,
                          gpu::Lower(function, LimitsOf(architecture)));
  HEDDLE_ASSIGN_OR_RETURN(result.source,
                          WriteSource(result.program, architecture));
  return result;
}

// Code for a later GPU than NVRTC knows is for the last that it does. Code is
// tied to one architecture only if it gains instructions by that.
Architecture ArchitectureOf(const Gpu& gpu, Architecture wanted,
                            int driver_version) {
  int number = gpu.capability;
  if (const auto known = KnownArchitectures(driver_version); known.ok()) {
    const auto later = std::ranges::upper_bound(*known, number);
    number = later != known->begin() ? later[-1] : number;
  }
  return wanted.number == gpu.capability && wanted.number == number
             ? wanted
             : Architecture{number};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(Platform& platform, Gpus gpus, std::string_view text,
              Variant variant)
      : platform_(platform), gpus_(gpus), text_(text), variant_(variant) {}

  std::string target() const override {
    return TargetName{platform_.name(), text_}.ToString();
  }

  Capabilities capabilities() const override {
    // What every architecture from sm_80 has.
    static constexpr std::string_view kAtoms[] = {
        "cp_async.b128", "mma.m16n8k16.f16.f32", "mma.m16n8k16.bf16.f32",
        "mma.m16n8k32.s8.s32"};
    return {.vector_bytes = 16,
            .has_grid = true,
            .cores = 128,
            .block_threads = 1024,
            .shared_bytes = 99 << 10,
            .atoms = kAtoms};
  }

  absl::Status Check(const Function& function) const override {
    return Translate(function).status();
  }

  absl::StatusOr<std::string> Show(const Function& function,
                                   Listing listing) const override {
    HEDDLE_ASSIGN_OR_RETURN(Translation result, Translate(function));
    if (listing == Listing::kCode) {
      return std::move(result.source.text);
    }
    HEDDLE_ASSIGN_OR_RETURN(Compiled compiled,
                            Assemble(result, /*wants_cubin=*/true));
    // At the end, so that lines keep the numbers that the simulator gives.
    for (const Usage& usage : compiled.usage) {
      absl::StrAppend(&compiled.ptx, "// ptxas: ", usage.kernel, " takes ",
                      usage.registers, " registers and ", usage.stack_bytes,
                      " bytes of stack; ", usage.spill_store_bytes,
                      " bytes spill stores, ", usage.spill_load_bytes,
                      " bytes spill loads\n");
    }
    return std::move(compiled.ptx);
  }

 private:
  absl::StatusOr<Translation> Translate(const Function& function) const {
    if (variant_.architecture) {
      return TranslateFor(function, *variant_.architecture);
    }
    const Architecture least = LeastArchitecture(function);
    if (gpus_ == Gpus::kReal || variant_.ordinal) {
      const absl::StatusOr<const Gpu*> gpu = platform_.Choose(variant_);
      if (gpu.ok()) {
        return TranslateFor(
            function, ArchitectureOf(**gpu, least, platform_.DriverVersion()));
      }
    }
    absl::StatusOr<Translation> result = TranslateFor(function, least);
    return absl::IsInvalidArgument(result.status()) &&
                   least.number < kRoomiest.number
               ? TranslateFor(function, kRoomiest)
               : std::move(result);
  }

  absl::StatusOr<Compiled> Assemble(const Translation& translation,
                                    bool wants_cubin) const {
    return CompileSource(translation.source.text,
                         {.architecture = translation.architecture.name(),
                          .strict = translation.program.strict,
                          .wants_cubin = wants_cubin,
                          .driver_version = platform_.DriverVersion()});
  }

  absl::Status Emit(const Function& function,
                    Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(Translation result, Translate(function));
    Code code;
    if (!result.program.kernels.empty()) {
      HEDDLE_ASSIGN_OR_RETURN(Compiled compiled,
                              Assemble(result, gpus_ == Gpus::kReal));
      code = {std::move(compiled.ptx), std::move(compiled.cubin)};
    }
    std::vector<std::string> symbols;
    for (size_t i = 0; i < result.source.entries.size(); ++i) {
      Entry& entry = result.source.entries[i];
      result.program.kernels[i].shared_bytes = entry.shared_bytes;
      symbols.push_back(std::move(entry.symbol));
      code.maps.push_back(std::move(entry.maps));
    }
    HEDDLE_ASSIGN_OR_RETURN(
        *artifact.mutable_code(),
        plan::Compile(result.program, code.Serialize(), symbols));
    artifact.add_requirements(result.architecture.name());
    return absl::OkStatus();
  }

  absl::StatusOr<StaticLibrary> EmitLibrary(
      const Function& /*function*/, const Artifact& /*description*/,
      std::string_view /*name*/) const override {
    return plan::RefuseLibrary(target(), "cuda");
  }

  Platform& platform_;
  const Gpus gpus_;
  const std::string text_;
  const Variant variant_;
};

}  // namespace

BackendInfo DescribeBackend(std::string name, std::string summary, Gpus gpus) {
  auto create = [name,
                 gpus](std::string_view text) -> std::unique_ptr<Backend> {
    const std::optional<Variant> variant = Variant::Parse(text);
    Platform* platform = Platform::Find(name);
    if (!variant || platform == nullptr) {
      return nullptr;
    }
    return std::make_unique<CudaBackend>(*platform, gpus, text, *variant);
  };
  return {.name = std::move(name),
          .summary = std::move(summary),
          .variants = {"sm_80", "sm_90a", "sm_100a"},
          .create = std::move(create)};
}

}  // namespace heddle::cuda
