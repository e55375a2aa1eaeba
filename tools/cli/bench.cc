#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/meter.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/outputs.h"
#include "heddle/tools/profile/profile.h"

namespace heddle::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough to fault pages in, start the threads and raise the clock speed.
constexpr double kWarmUpSeconds = 0.1;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Half a second of runs and eleven of them; of a slow kernel, at least three.
bool IsEnough(int64_t runs, double seconds) {
  return (runs >= 11 && seconds >= 0.5) || (runs >= 3 && seconds >= 5) ||
         runs >= 1'000'000;
}

// The time of each run, sorted.
absl::StatusOr<std::vector<double>> TimeRuns(const Job& job, int64_t runs) {
  const Clock::time_point cold = Clock::now();
  do {
    HEDDLE_RETURN_IF_ERROR(job.Rewind());
    HEDDLE_RETURN_IF_ERROR(job.Call());
  } while (SecondsSince(cold) < kWarmUpSeconds);

  std::vector<double> times;
  const Clock::time_point warm = Clock::now();
  while (runs > 0 ? std::ssize(times) < runs
                  : !IsEnough(std::ssize(times), SecondsSince(warm))) {
    HEDDLE_RETURN_IF_ERROR(job.Rewind());
    const Clock::time_point start = Clock::now();
    HEDDLE_RETURN_IF_ERROR(job.Call());
    times.push_back(SecondsSince(start));
  }
  std::ranges::sort(times);
  return times;
}

std::string Duration(double seconds) {
  if (seconds < 1e-3) {
    return absl::StrFormat("%.4g us", seconds * 1e6);
  }
  return seconds < 1 ? absl::StrFormat("%.4g ms", seconds * 1e3)
                     : absl::StrFormat("%.4g s", seconds);
}

// What `bench` has found, in its two forms.
struct Figures {
  std::string summary;  // Part of a line.
  std::string details;  // Whole lines.
  std::string json;     // Members of an object.
};

absl::StatusOr<profile::Profile> ProfileOf(const Job& job,
                                           const Options& options) {
  if (options.target == kInterpreterTarget) {
    return ErrorAt({}, "`interp` has no stages to profile");
  }
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoopsOf(job.program(), options));
  return profile::Measure(std::move(function), CompileOptionsOf(options),
                          job.arguments(), [&] { return job.Rewind(); });
}

absl::StatusOr<Figures> Time(const Job& job, int64_t runs,
                             const std::optional<profile::Profile>& profile) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<double> times, TimeRuns(job, runs));
  const double median =
      (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  Figures figures = {
      .summary =
          absl::StrFormat("median %s, min %s, of %d runs", Duration(median),
                          Duration(times[0]), times.size()),
      .json = absl::StrFormat(R"("median_s": %.6g, "min_s": %.6g)", median,
                              times[0])};
  if (profile) {
    figures.details = ToTable(*profile, median);
    figures.json += R"(, "profile": )" + ToJson(*profile, median);
  }
  return figures;
}

std::string Words(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

// Counts are the same each time, so one run is enough.
absl::StatusOr<Figures> CountOneRun(const Job& job, Meter meter) {
  constexpr size_t kWastesShown = 10;
  HEDDLE_ASSIGN_OR_RETURN(const Reading reading,
                          meter([&] { return job.Call(); }));
  Figures figures = {.summary = "one run, counted and not timed"};
  for (const auto& [name, value] : reading.totals) {
    absl::StrAppendFormat(&figures.json, R"("%s": %d, )", name, value);
    absl::StrAppendFormat(&figures.details, "%14d  %s\n", value, Words(name));
  }
  if (!reading.wastes.empty()) {
    figures.details += "Where, by the lines of `heddle show --stage asm`:\n";
  }
  figures.json += R"("wastes": [)";
  for (size_t i = 0; i < reading.wastes.size(); ++i) {
    const auto& [kernel, line, instruction, depth, count] = reading.wastes[i];
    absl::StrAppendFormat(
        &figures.json,
        R"(%s{"kernel": "%s", "line": %d, "instruction": "%s", )"
        R"("loop_depth": %d, "%s": %d})",
        i == 0 ? "" : ", ", kernel, line, instruction, depth, count.name,
        count.value);
    if (i < kWastesShown) {
      absl::StrAppendFormat(
          &figures.details, "%14d  %s: %s, line %d, %s, at loop depth %d\n",
          count.value, Words(count.name), kernel, line, instruction, depth);
    }
  }
  figures.json += "]";
  if (reading.wastes.size() > kWastesShown) {
    absl::StrAppendFormat(&figures.details, "%16sand %d more: see --json\n", "",
                          reading.wastes.size() - kWastesShown);
  }
  return figures;
}

absl::Status Bench(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const std::unique_ptr<Job> job,
                          Job::Create(options, /*repeated=*/true));
  std::optional<profile::Profile> profile;
  if (options.profile) {
    HEDDLE_ASSIGN_OR_RETURN(profile, ProfileOf(*job, job->options()));
  }
  const Meter meter = FindMeter(TargetName::Parse(options.target).name);
  HEDDLE_ASSIGN_OR_RETURN(const Figures figures,
                          meter != nullptr ? CountOneRun(*job, meter)
                                           : Time(*job, options.runs, profile));
  HEDDLE_ASSIGN_OR_RETURN(std::string verdict, job->Finish());
  if (!options.json) {
    const std::string schedule =
        options.schedule.empty() ? "auto" : options.schedule;
    return PrintBeside(
        job->outputs(),
        absl::StrFormat(
            "%s%s -t %s: %s; compiled in %s\n%s%s", job->program().kernel.name,
            job->program().function ? "" : " -s " + schedule, options.target,
            figures.summary, Duration(job->compile_seconds()), figures.details,
            verdict));
  }
  if (!verdict.empty()) {
    verdict.pop_back();
    Note(verdict);
  }
  return PrintBeside(job->outputs(),
                     absl::StrFormat("{\"compile_s\": %.6g, %s}\n",
                                     job->compile_seconds(), figures.json));
}

}  // namespace

Command BenchCommand() {
  return {
      .name = "bench",
      .summary = "times a kernel's compilation and its runs",
      .details =
          R"(Takes the arguments of `heddle run`. Warms the kernel up, and then times it for
half a second or more. Inouts get their first values back before each run,
outside the timing. On a device, the arrays stay there between runs.
HEDDLE_THREADS sets the number of threads of `cpu`. A simulator runs the kernel
once, and reports what it counts in place of a time.

--profile samples where the threads are for a second, and adds each stage's time
and peak memory, and the kernel's rates beside the best that this machine gives.

  heddle bench examples/blur.hd -s cpu --size H=2560 --size W=1536
)",
      .takes = Command::kProgram | Command::kData | Command::kTiming,
      .run = Bench,
  };
}

}  // namespace heddle::cli
