// Times the compiler, from source text to loaded code, on kernels of many
// stages and of a tenth as many, and prints a Markdown table:
//
//   tools/bazel run //benchmarks:scaling

#include <algorithm>
#include <array>
#include <cstddef>
#include <ctime>
#include <limits>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "heddle/heddle.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/console.h"

namespace heddle {
namespace {

constexpr char kPath[] = "benchmarks/scaling.hd";
constexpr size_t kMaxSourceBytes = 1 << 20;
constexpr int kRounds = 2;

struct Case {
  std::string_view kernel;
  std::string_view schedule;
  int stages;
};

constexpr auto kCases = std::to_array<Case>({
    {"chain", "naive", 1000},
    {"chain", "roots", 1000},
    {"chain", "tiles", 1000},
    {"chain", "sliding", 1000},
    {"nests", "naive", 500},
    {"nests", "columns", 500},
});

// Processor time, which other programs disturb the least.
absl::StatusOr<double> SecondsToCompile(const Source& source, const Case& c,
                                        int stages) {
  const std::clock_t start = std::clock();
  HEDDLE_ASSIGN_OR_RETURN(
      const Module module,
      Parse(source, {.defines = {{"N", std::to_string(stages)}}}));
  HEDDLE_RETURN_IF_ERROR(Compile(module, c.kernel, c.schedule).status());
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

absl::Status MeasureAll() {
  Source source = {.path = kPath};
  HEDDLE_ASSIGN_OR_RETURN(source.text,
                          arrays::ReadFile(kPath, kMaxSourceBytes));
  HEDDLE_RETURN_IF_ERROR(
      cli::Print("| kernel | schedule | stages | a tenth, s | all, s | ratio "
                 "|\n|---|---|--:|--:|--:|--:|\n"));
  for (const Case& c : kCases) {
    double tenth = std::numeric_limits<double>::infinity();
    double all = tenth;
    for (int round = 0; round < kRounds; ++round) {
      HEDDLE_ASSIGN_OR_RETURN(const double few,
                              SecondsToCompile(source, c, c.stages / 10));
      HEDDLE_ASSIGN_OR_RETURN(const double many,
                              SecondsToCompile(source, c, c.stages));
      tenth = std::min(tenth, few);
      all = std::min(all, many);
    }
    HEDDLE_RETURN_IF_ERROR(cli::Print(
        absl::StrFormat("| %s | %s | %d | %.2f | %.2f | %.1f |\n", c.kernel,
                        c.schedule, c.stages, tenth, all, all / tenth)));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace heddle

int main() { return heddle::cli::Report(heddle::MeasureAll()); }
