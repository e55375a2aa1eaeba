// Long runs of the fuzzer. See docs/testing.md.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_join.h"
#include "heddle/testing/check.h"
#include "heddle/testing/fuzzer.h"
#include "heddle/testing/pair.h"
#include "heddle/testing/survey.h"

ABSL_FLAG(uint64_t, seed, 1, "the seed of the first pair");
ABSL_FLAG(int64_t, count, 1000, "how many pairs to try");
ABSL_FLAG(int, jobs, 1, "how many processes try them");
ABSL_FLAG(std::string, stage, "native",
          "how far to compile: loops, a pass's name, lowered or native");
ABSL_FLAG(std::string, target, "cpu",
          "the backend that compiles and runs them");
ABSL_FLAG(
    std::string, schedules, "",
    "general, grid, auto or completed; by default, grid if the target runs "
    "blocks of threads");
ABSL_FLAG(bool, fail_on_stderr, true,
          "whether output on stderr, as from a race detector, fails a pair");
ABSL_FLAG(std::string, out, "", "a directory in which to save failures");
ABSL_FLAG(int, hang_seconds, 20, "the processor time that counts as a hang");
ABSL_FLAG(int, shrink_seconds, 60, "the most time to shrink one failure for");
ABSL_FLAG(bool, print, false, "print the pairs, and do not run them");
ABSL_FLAG(std::string, shrink, "", "shrink this failing file, and print it");

namespace heddle::test {
namespace {

int WrongUse(const std::string& message) {
  std::cerr << "error: " << message << "\n";
  return 2;
}

int ShrinkFile(const std::string& path, const FuzzOptions& options) {
  std::ostringstream source;
  if (!(source << std::ifstream(path).rdbuf())) {
    return WrongUse("cannot read " + path);
  }
  const std::string report = Investigate(source.str(), options);
  std::cout << (report.empty() ? path + " does not fail\n" : report);
  return report.empty() ? 0 : 1;
}

int Main() {
  FuzzOptions options = {.seed = absl::GetFlag(FLAGS_seed),
                         .count = absl::GetFlag(FLAGS_count),
                         .jobs = absl::GetFlag(FLAGS_jobs),
                         .stage = absl::GetFlag(FLAGS_stage),
                         .target = absl::GetFlag(FLAGS_target),
                         .fails_on_stderr = absl::GetFlag(FLAGS_fail_on_stderr),
                         .hang_seconds = absl::GetFlag(FLAGS_hang_seconds),
                         .shrink_seconds = absl::GetFlag(FLAGS_shrink_seconds),
                         .directory = absl::GetFlag(FLAGS_out)};
  if (options.count < 1 || options.jobs < 1 || options.hang_seconds < 1) {
    return WrongUse("--count, --jobs and --hang_seconds must be at least 1");
  }
  std::vector<std::string> stages = Stages();
  stages.emplace(stages.end() - 1, kLowered);
  if (std::ranges::count(stages, options.stage) == 0) {
    return WrongUse("--stage must be one of " + absl::StrJoin(stages, ", "));
  }
  const std::string schedules = absl::GetFlag(FLAGS_schedules);
  const std::map<std::string, ScheduleStyle> styles = {
      {"general", ScheduleStyle::kGeneral},
      {"grid", ScheduleStyle::kGrid},
      {"auto", ScheduleStyle::kAuto},
      {"completed", ScheduleStyle::kCompleted}};
  if (!schedules.empty() && !styles.contains(schedules)) {
    return WrongUse("--schedules must be general, grid, auto or completed");
  }
  const absl::StatusOr<Capabilities> capabilities =
      SurveyTarget(options.target, options.hang_seconds);
  if (!capabilities.ok()) {
    std::cerr << capabilities.status().message() << "\n";
    return 2;
  }
  if (!schedules.empty()) {
    options.style = styles.at(schedules);
  } else if (capabilities->has_grid) {
    options.style = ScheduleStyle::kGrid;
  }
  if (const std::string path = absl::GetFlag(FLAGS_shrink); !path.empty()) {
    return ShrinkFile(path, options);
  }
  if (absl::GetFlag(FLAGS_print)) {
    for (int64_t i = 0; i < options.count; ++i) {
      std::cout << GeneratePair(
                       options.seed + i, [](const auto&) {}, options.style)
                       .source
                << "\n";
    }
    return 0;
  }
  if (!options.directory.empty()) {
    std::error_code error;
    std::filesystem::create_directories(options.directory, error);
    if (error) {
      return WrongUse(options.directory + ": " + error.message());
    }
  }
  const FuzzSummary summary = Fuzz(options);
  std::cout << "\n" << summary.ToString();
  return summary.Count("pairs", "failed") == 0 ? 0 : 1;
}

}  // namespace
}  // namespace heddle::test

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "Compares compiled random kernels and schedules with the interpreter.");
  if (absl::ParseCommandLine(argc, argv).size() > 1) {
    return heddle::test::WrongUse("only flags are taken; see --helpfull");
  }
  return heddle::test::Main();
}
