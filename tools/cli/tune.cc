#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/passes/autoschedule/autoschedule.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/meter.h"
#include "heddle/tools/cli/candidate.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Verdict::Kind;
using Seconds = std::chrono::duration<double>;

constinit std::atomic<bool> interrupted = false;

class Tuner {
 public:
  Tuner(Job& job, double seconds)
      : job_(job), referee_(job), budget_(seconds) {}

  absl::Status Run() {
    const Schedule& given = job_.program().schedule;
    const bool is_open = autoschedule::HasAuto(given);
    const Schedule start = is_open ? given : Schedule::Auto(given.kernel);
    // Without a first there is nothing to print, so it has all the time it
    // needs.
    const Verdict first = Judge({start}, Deadline::max());
    if (first.kind != Kind::kFaster) {
      Erase();
      return interrupted ? PrintUnmeasured(start) : Explain(first);
    }
    const Seconds patience = 10 * (Clock::now() - start_) + Seconds(2);
    auto deadline = [&] {
      return std::chrono::time_point_cast<Clock::duration>(
          std::min(Clock::now() + patience, start_ + budget_));
    };
    search_.MoveTo({}, first.offered);
    // A written schedule is timed last, so as not to hide gains from the
    // search.
    const bool has_rival = !is_open && !given.stores_all;
    const Seconds reserve =
        has_rival ? std::min(patience, budget_) / 4 : Seconds();
    while (!interrupted && Clock::now() + reserve < start_ + budget_) {
      const std::optional<Search::Decisions> taken = search_.Next();
      if (!taken) {
        break;
      }
      if (const Verdict verdict = Judge({start, *taken}, deadline());
          verdict.kind == Kind::kFaster) {
        search_.MoveTo(*taken, verdict.offered);
      }
    }
    if (has_rival && !interrupted) {
      Judge({given}, std::chrono::time_point_cast<Clock::duration>(
                         Clock::now() + patience));
    }
    Erase();
    return Report();
  }

 private:
  Verdict Judge(const Candidate& candidate, Deadline deadline) {
    const Verdict verdict = referee_.Judge(candidate, deadline, [&] {
      Draw();
      return !interrupted;
    });
    tried_ += verdict.kind == Kind::kFaster || verdict.kind == Kind::kSlower;
    if (verdict.kind == Kind::kFaster) {
      gain_ *= best_.text.empty() ? 1 : verdict.rival_seconds / verdict.seconds;
      best_ = verdict;
    } else if (verdict.kind == Kind::kWrong) {
      Erase();
      Note("passed over a schedule whose answer differs:\n" + verdict.text);
    } else if (verdict.kind == Kind::kLost && !interrupted &&
               Clock::now() < start_ + budget_) {
      ++lost_;
    }
    return verdict;
  }

  absl::Status Explain(const Verdict& first) const {
    return first.kind == Kind::kFailed
               ? absl::InvalidArgumentError(first.text)
               : absl::InternalError(first.kind == Kind::kBug
                                         ? first.text
                                         : "the first schedule crashed");
  }

  absl::Status PrintUnmeasured(const Schedule& start) const {
    HEDDLE_ASSIGN_OR_RETURN(const std::string text,
                            Show(job_.program().kernel, start, "schedule",
                                 CompileOptionsOf(job_.options())));
    Note("stopped before any schedule was timed");
    return PrintBeside(job_.outputs(), text);
  }

  absl::Status Report() const {
    if (lost_ > 0) {
      Note(absl::StrFormat("gave up on %d that hung or crashed", lost_));
    }
    return PrintBeside(
        job_.outputs(),
        absl::StrFormat("# %.4g ms, the best of %d: %.2f times as fast as the "
                        "first.\n%s",
                        best_.seconds * 1e3, tried_, gain_, best_.text));
  }

  // A terminal gets a bar that moves, and a log gets one for each tenth.
  void Draw() {
    constexpr int kWidth = 30;
    const double done = std::min((Clock::now() - start_) / budget_, 1.0);
    const int step = static_cast<int>(done * (is_terminal_ ? 1000 : 10));
    if (step == drawn_) {
      return;
    }
    drawn_ = step;
    Log(absl::StrFormat(
        "%s[%-*s] %3.0f%%  %d tried, best %s%s", is_terminal_ ? "\r" : "",
        kWidth, std::string(static_cast<size_t>(done * kWidth), '#'),
        100 * done, tried_,
        tried_ > 0 ? absl::StrFormat("%.4g ms", best_.seconds * 1e3) : "-",
        is_terminal_ ? "\033[K" : "\n"));
  }

  void Erase() const { Log(is_terminal_ ? "\r\033[K" : ""); }

  Job& job_;
  Referee referee_;
  Search search_;
  const Seconds budget_;
  const Clock::time_point start_ = Clock::now();
  const bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  int drawn_ = -1;
  int tried_ = 0;
  int lost_ = 0;
  double gain_ = 1;
  Verdict best_;
};

absl::Status Tune(const Options& options) {
  if (options.target == kInterpreterTarget ||
      FindMeter(TargetName::Parse(options.target).name) != nullptr) {
    return WrongUsage(
        Diagnostic({}, "times on `" + options.target + "` say nothing of speed")
            .Help("choose a target that runs on hardware, such as `cpu`")
            .status());
  }
  std::signal(SIGINT, [](int) { interrupted = true; });
  HEDDLE_ASSIGN_OR_RETURN(const std::unique_ptr<Job> job,
                          Job::Prepare(options, /*repeated=*/true));
  if (job->program().function) {
    return ErrorAt(
        {}, options.file + " is loop IR, whose schedule has been applied");
  }
  return Tuner(*job, options.seconds).Run();
}

}  // namespace

Command TuneCommand() {
  return {
      .name = "tune",
      .summary = "searches for a faster schedule, and prints it",
      .details =
          R"(Takes the arguments of `heddle run`. Starts from `auto`, changes its decisions
one or a few at a time, and keeps what is faster on these inputs. Each schedule
runs in a process of its own, and must give the first one's answer, which
--verify holds to the interpreter's. Ctrl-C prints the best so far.

With -s, a schedule that ends in `auto()` keeps its other directives. Any other
is timed against the search's best.

  heddle tune examples/blur.hd --size H=2560,W=1536 --seconds 30
)",
      .takes = Command::kProgram | Command::kData | Command::kTuning,
      .run = Tune,
  };
}

}  // namespace heddle::cli
