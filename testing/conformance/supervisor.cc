#include "heddle/testing/conformance/supervisor.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "heddle/testing/child.h"

namespace heddle::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using test::Child;

// Enough to find two culprits among 128 cases, and yet to end soon if all are.
constexpr int kSplitsPerBatch = 14;

// For each attempt, a worker sends what was written to stderr, and then either
// a message for each case or one for them all. Those start with one of these.
constexpr char kPassed = 'P';
constexpr char kUnsupported = 'U';
constexpr char kFailed = 'F';
constexpr char kAllFailed = 'A';  // The worker then ends.

// Returns whether to go on.
bool Work(const Attempt& attempt, const Target& target, bool fails_on_stderr,
          Child::Send send) {
  Findings findings = attempt.batch->run(target, attempt.chosen);
  std::string log(absl::StripAsciiWhitespace(Child::TakeErrors()));
  if (fails_on_stderr && !log.empty()) {
    findings = absl::InternalError("on stderr: " + std::exchange(log, ""));
  }
  send(log);
  if (!findings.ok() && attempt.chosen.size() > 1) {
    send(kAllFailed + std::string(findings.status().message()));
    return false;
  }
  for (const absl::Status& status :
       findings.value_or(std::vector{findings.status()})) {
    const char tag = status.ok()                     ? kPassed
                     : absl::IsUnimplemented(status) ? kUnsupported
                                                     : kFailed;
    send(tag + std::string(status.message()));
  }
  return true;
}

class Supervisor {
 public:
  Supervisor(const std::vector<Attempt>& attempts, const Target& target,
             const Supervision& options)
      : queue_(attempts.begin(), attempts.end()),
        target_(target),
        options_(options) {
    for (const Attempt& attempt : attempts) {
      total_ += attempt.chosen.size();
    }
  }

  std::vector<Result> Run() && {
    while (!queue_.empty()) {
      // One worker serves while it can, since drivers are slow to start.
      Child worker(options_.hang_seconds, [&](Child::Send send) {
        for (const Attempt& attempt : queue_) {
          if (!Work(attempt, target_, options_.fails_on_stderr, send)) {
            return;
          }
        }
      });
      while (!queue_.empty() && Collect(worker)) {
      }
    }
    return std::move(results_);
  }

 private:
  // Takes the first attempt off the queue. Returns whether the worker goes on.
  bool Collect(Child& worker) {
    const Attempt attempt = std::move(queue_.front());
    queue_.pop_front();
    const std::optional<std::string> log = worker.Receive();
    std::vector<std::string> messages;
    while (messages.size() < attempt.chosen.size()) {
      const std::optional<std::string> message = worker.Receive();
      if (!message || message->front() == kAllFailed) {
        Blame(attempt, message ? message->substr(1) : worker.Death());
        return false;
      }
      messages.push_back(*message);
    }
    Record(attempt, messages, log.value_or(""));
    return true;
  }

  // Queues the attempt's halves, or else fails all its cases.
  void Blame(const Attempt& attempt, std::string failure) {
    const std::vector<size_t>& chosen = attempt.chosen;
    if (failure.empty()) {
      failure = "the process exits in the middle of the case";
    }
    if (chosen.size() > 1 && splits_[attempt.batch]++ < kSplitsPerBatch) {
      const auto middle = chosen.begin() + std::ssize(chosen) / 2;
      queue_.push_front({attempt.batch, {middle, chosen.end()}});
      queue_.push_front({attempt.batch, {chosen.begin(), middle}});
      suspicions_.push_back({attempt, std::move(failure), results_.size()});
      return;
    }
    if (chosen.size() > 1) {
      absl::StrAppend(&failure, "\nnote: ", chosen.size(),
                      " cases ran together; filter to run this one alone");
    }
    Record(attempt, std::vector(chosen.size(), kFailed + failure), "");
  }

  void Record(const Attempt& attempt, const std::vector<std::string>& messages,
              std::string log) {
    const std::chrono::duration<double> elapsed = Clock::now() - since_;
    since_ = Clock::now();
    for (size_t i = 0; i < messages.size(); ++i) {
      const char tag = messages[i].front();
      results_.push_back(
          {.name = attempt.batch->cases[attempt.chosen[i]],
           .verdict = tag == kPassed        ? Verdict::kPassed
                      : tag == kUnsupported ? Verdict::kUnsupported
                                            : Verdict::kFailed,
           .message = messages[i].substr(1),
           .log = std::exchange(log, ""),
           .seconds = elapsed.count() / static_cast<double>(messages.size())});
    }
    Settle();
    if (options_.progress) {
      options_.progress(results_.size(), total_);
    }
  }

  // A failure that shows in neither half is a failure still: of a race, or of
  // the cases' meeting in one kernel.
  void Settle() {
    while (!suspicions_.empty()) {
      const auto& [attempt, failure, first] = suspicions_.back();
      if (results_.size() < first + attempt.chosen.size()) {
        return;
      }
      const std::span<Result> halves = std::span(results_).subspan(first);
      if (std::ranges::count(halves, Verdict::kPassed, &Result::verdict) ==
          std::ssize(halves)) {
        for (Result& result : halves) {
          result.verdict = Verdict::kFailed;
          result.message = absl::StrCat(
              failure, "\nnote: only when ", halves.size(),
              " cases ran together, and not in either half of them");
        }
      }
      suspicions_.pop_back();
    }
  }

  // An attempt that has been split, whose halves' results start at `first`.
  struct Suspicion {
    Attempt attempt;
    std::string failure;
    size_t first;
  };

  std::deque<Attempt> queue_;
  const Target& target_;
  const Supervision& options_;
  size_t total_ = 0;
  std::map<const Batch*, int> splits_;
  std::vector<Suspicion> suspicions_;
  std::vector<Result> results_;
  Clock::time_point since_ = Clock::now();
};

}  // namespace

std::vector<Result> Supervise(const std::vector<Attempt>& attempts,
                              const Target& target,
                              const Supervision& options) {
  return Supervisor(attempts, target, options).Run();
}

}  // namespace heddle::conformance
