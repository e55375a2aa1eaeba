#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/outputs.h"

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

absl::Status Bench(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const std::unique_ptr<Job> job,
                          Job::Create(options, /*repeated=*/true));
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<double> times,
                          TimeRuns(*job, options.runs));
  HEDDLE_ASSIGN_OR_RETURN(std::string verdict, job->Finish());
  const double median =
      (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  if (!options.json) {
    const std::string schedule =
        options.schedule.empty() ? "auto" : options.schedule;
    return PrintBeside(
        job->outputs(),
        absl::StrFormat("%s%s -t %s: median %s, min %s, of %d runs; "
                        "compiled in %s\n%s",
                        job->program().kernel.name,
                        job->program().function ? "" : " -s " + schedule,
                        options.target, Duration(median), Duration(times[0]),
                        times.size(), Duration(job->compile_seconds()),
                        verdict));
  }
  if (!verdict.empty()) {
    verdict.pop_back();
    Note(verdict);
  }
  return PrintBeside(
      job->outputs(),
      absl::StrFormat(
          "{\"compile_s\": %.6g, \"median_s\": %.6g, \"min_s\": %.6g}\n",
          job->compile_seconds(), median, times[0]));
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
HEDDLE_THREADS sets the number of threads of `cpu`.

  heddle bench examples/blur.hd -s cpu --size H=2560 --size W=1536
)",
      .takes = Command::kProgram | Command::kData | Command::kTiming,
      .run = Bench,
  };
}

}  // namespace heddle::cli
