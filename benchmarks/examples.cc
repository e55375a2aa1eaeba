// Times the examples at production size, and prints a Markdown table:
//
//   tools/bazel run //benchmarks:examples [NAME]...
//
// An example's variants take turns, so that a busy machine slows them alike,
// and they must agree on the answer.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "heddle/benchmarks/plain_loops.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/verify.h"

namespace heddle::cli {
namespace {

constexpr int kRounds = 7;
// A variant's turn lasts this long, or for one run.
constexpr std::chrono::duration<double> kTurn(0.1);

void BlurInC(std::span<const Slot> slots) {
  const Tensor& img = slots[0].tensor;
  PlainBlur(img.as<uint16_t>().data(), slots[1].tensor.as<uint16_t>().data(),
            img.shape()[0], img.shape()[1]);
}

void MatmulInC(std::span<const Slot> slots) {
  const Tensor& a = slots[0].tensor;
  const Tensor& b = slots[1].tensor;
  PlainMatmul(a.as<float>().data(), b.as<float>().data(),
              slots[2].tensor.as<float>().data(), a.shape()[0], a.shape()[1],
              b.shape()[1]);
}

struct Example {
  std::string_view name;
  std::string_view arguments;  // For `heddle bench`. `@` is a scratch folder.
  void (*in_c)(std::span<const Slot>) = nullptr;
  std::string_view inputs;  // For `heddle run inputs.hd`, beforehand.
};

constexpr auto kExamples = std::to_array<Example>({
    {"attention", "--size N=2048,M=2048,D=64,E=64"},
    {"bilateral_grid", "--size H=2560,W=1536"},
    {"blocked_lu", "a=@/a.npy", nullptr,
     "-k positive_definite n=1000 -o a=@/a.npy"},
    {"blur", "--size H=2560,W=1536", BlurInC},
    {"cholesky", "a=@/a.npy", nullptr,
     "-k positive_definite n=1000 -o a=@/a.npy"},
    {"color_convert", "--size H=2560,W=1536"},
    {"conv_layer", "--size N=4,H=58,W=58,CI=128,CO=128"},
    {"harris", "--size H=2560,W=1536 k=0.04"},
    {"hist_equalize", "--size H=2560,W=1536"},
    {"iir_blur", "--size C=3,H=2560,W=1536 alpha=0.1"},
    {"jacobi2d", "--size H=2000,W=2000 steps=20"},
    {"jacobi_time_tiled", "--size H=2000,W=2000 steps=20"},
    {"local_laplacian", "-D LEVELS=8 --size H=2560,W=1536 alpha=0.14 beta=1"},
    {"matmul", "--size M=1024,N=1024,K=1024", MatmulInC},
    {"matmul_int8", "--size M=1024,N=1024,K=1024"},
    {"resize", "--size C=3,H=2560,W=1536 height=1600 width=960"},
    {"softmax", "--size R=4096,C=1024"},
    {"spmv", "ptr=@/ptr.npy col=@/col.npy --size C=500000", nullptr,
     "-k sparse rows=500000 mean=16 -o ptr=@/ptr.npy -o col=@/col.npy"},
    {"stencil_chain", "-D STAGES=32 --size H=2560,W=1536"},
    {"unsharp", "--size H=2560,W=1536 sigma=1.5 amount=1"},
});

absl::StatusOr<Options> OptionsOf(std::string_view line,
                                  const std::string& scratch) {
  std::vector<std::string> words = absl::StrSplit(line, ' ');
  for (std::string& word : words) {
    absl::StrReplaceAll({{"@", scratch}}, &word);
  }
  return ParseOptions(BenchCommand(), std::vector<std::string_view>(
                                          words.begin(), words.end()));
}

struct Variant {
  absl::Status TakeTurn() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point turn = Clock::now();
    do {
      HEDDLE_RETURN_IF_ERROR(job->Rewind());
      const Clock::time_point start = Clock::now();
      if (in_c != nullptr) {
        in_c(job->slots());
      } else {
        HEDDLE_RETURN_IF_ERROR(job->Call());
      }
      times.push_back(
          std::chrono::duration<double, std::milli>(Clock::now() - start)
              .count());
    } while (Clock::now() - turn < kTurn);
    return absl::OkStatus();
  }

  double MedianMs() {
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  Options options;
  std::unique_ptr<Job> job;
  void (*in_c)(std::span<const Slot>) = nullptr;
  std::vector<double> times;
};

absl::Status CheckAgreement(const Job& naive, const Job& other) {
  const Kernel& kernel = naive.program().kernel;
  for (size_t i = 0; i < naive.slots().size(); ++i) {
    const Slot& slot = naive.slots()[i];
    const std::string difference =
        slot.is_result() ? Difference(other.slots()[i].tensor, slot.tensor,
                                      Tolerance::Of(kernel, /*strict=*/false))
                         : "";
    if (!difference.empty()) {
      return absl::InternalError(
          absl::StrCat("`", slot.name(), "` of ", kernel.name,
                       " differs from naive ", difference));
    }
  }
  return absl::OkStatus();
}

// Returns the example's row of the table.
absl::StatusOr<std::string> Measure(const Example& example,
                                    const std::string& scratch) {
  if (!example.inputs.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(
        const Options options,
        OptionsOf(absl::StrCat("benchmarks/inputs.hd ", example.inputs),
                  scratch));
    HEDDLE_RETURN_IF_ERROR(RunCommand().run(options));
  }
  // `naive`, `cpu`, and C on the arrays of another `naive`.
  std::vector<Variant> variants(example.in_c != nullptr ? 3 : 2);
  variants.back().in_c = example.in_c;
  for (Variant& variant : variants) {
    HEDDLE_ASSIGN_OR_RETURN(
        variant.options,
        OptionsOf(absl::StrCat("examples/", example.name, ".hd -s ",
                               &variant == &variants[1] ? "cpu " : "naive ",
                               example.arguments),
                  scratch));
    HEDDLE_ASSIGN_OR_RETURN(variant.job,
                            Job::Create(variant.options, /*repeated=*/true));
    HEDDLE_RETURN_IF_ERROR(variant.TakeTurn());
    variant.times.clear();  // That was the warm-up.
    HEDDLE_RETURN_IF_ERROR(CheckAgreement(*variants[0].job, *variant.job));
  }
  for (int round = 0; round < kRounds; ++round) {
    for (Variant& variant : variants) {
      HEDDLE_RETURN_IF_ERROR(variant.TakeTurn());
    }
  }
  const double naive = variants[0].MedianMs();
  const double cpu = variants[1].MedianMs();
  const double c = variants.back().MedianMs();
  return absl::StrFormat(
      "| %s | %.2f | %.2f | %.1f | %.0f | %s |\n", example.name, naive, cpu,
      naive / cpu, variants[1].job->compile_seconds() * 1e3,
      example.in_c != nullptr ? absl::StrFormat("%.2f | %.2f", c, naive / c)
                              : " | ");
}

ExitCode MeasureAll(std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (std::ranges::count(kExamples, name, &Example::name) == 0) {
      return Report(WrongUsage(absl::InvalidArgumentError(
          absl::StrCat("there is no example `", name, "`"))));
    }
  }
  std::string scratch =
      std::filesystem::temp_directory_path() / "heddle-benchmarks-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) {
    return Report(absl::InvalidArgumentError("cannot make " + scratch));
  }
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(scratch); };

  std::string table =
      "| example | naive, ms | cpu, ms | naive / cpu | compiling cpu, ms | C, "
      "ms | naive / C |\n|---|--:|--:|--:|--:|--:|--:|\n";
  ExitCode code = kSuccess;
  for (const Example& example : kExamples) {
    if (names.empty() || std::ranges::count(names, example.name) > 0) {
      const absl::StatusOr<std::string> row = Measure(example, scratch);
      code = std::max(code, Report(row.status()));
      table += row.value_or(absl::StrCat("| ", example.name, " | failed |\n"));
    }
  }
  return std::max(code, Report(Print(table)));
}

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  return heddle::cli::MeasureAll(
      std::vector<std::string_view>(argv + 1, argv + argc));
}
