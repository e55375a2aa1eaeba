#include "heddle/tools/cli/candidate.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <iomanip>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "heddle/heddle.h"
#include "heddle/lower_options.h"
#include "heddle/tools/cli/verify.h"

namespace heddle::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Verdict::Kind;

constexpr double kTurnSeconds = 0.02;
constexpr int kTurns = 7;
// Timings drift, so one that is this much slower may still be the faster.
constexpr double kClose = 1.05;
// Less of a gain than this is noise.
constexpr double kGain = 0.98;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::string Encode(const Verdict& verdict, const std::string& answer) {
  std::ostringstream out;
  out << static_cast<int>(verdict.kind) << ' ' << std::quoted(verdict.text)
      << ' ' << verdict.seconds << ' ' << verdict.rival_seconds << ' '
      << verdict.offered.size();
  for (const auto& [decision, count] : verdict.offered) {
    out << ' ' << std::quoted(decision) << ' ' << count;
  }
  out << '\n' << answer;
  return std::move(out).str();
}

Verdict Decode(const std::string& message, std::string& answer) {
  std::istringstream in(message);
  Verdict verdict;
  int kind = 0;
  size_t count = 0;
  in >> kind >> std::quoted(verdict.text) >> verdict.seconds >>
      verdict.rival_seconds >> count;
  verdict.kind = static_cast<Kind>(kind);
  for (std::string decision; count > 0; --count) {
    in >> std::quoted(decision);
    in >> verdict.offered[decision];
  }
  answer.append(message, static_cast<size_t>(in.tellg()) + 1);
  return verdict;
}

}  // namespace

absl::StatusOr<Referee::Built> Referee::Write(
    const Candidate& candidate) const {
  autoschedule::Choices choices = {.taken = candidate.taken};
  LowerOptions options = LowerOptionsFor(CompileOptionsOf(job_.options()));
  options.automatic.choices = &choices;
  HEDDLE_ASSIGN_OR_RETURN(
      Schedule schedule,
      CompleteSchedule(job_.program().kernel, candidate.schedule, options));
  schedule.name = "tuned";
  return Built{ToBriefString(schedule), std::move(choices.offered),
               std::move(schedule)};
}

absl::StatusOr<double> Referee::Time(
    std::shared_ptr<Executable> executable) const {
  HEDDLE_RETURN_IF_ERROR(job_.Use(std::move(executable)));
  auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  double least = HUGE_VAL;
  const Clock::time_point turn = Clock::now();
  do {
    HEDDLE_RETURN_IF_ERROR(job_.Rewind());
    const Clock::time_point start = Clock::now();
    HEDDLE_RETURN_IF_ERROR(job_.Call());
    least = std::min(least, since(start));
  } while (since(turn) < kTurnSeconds);
  return least;
}

bool Referee::GivesAnswer() const {
  const Tolerance tolerance =
      Tolerance::Of(job_.program().kernel, job_.options().strict);
  const char* next = answer_.data();
  return std::ranges::all_of(job_.slots(), [&](const Slot& slot) {
    if (!slot.is_result()) {
      return true;
    }
    const Tensor wanted =
        Tensor::Create(slot.tensor.dtype(), slot.tensor.shape()).value();
    std::copy_n(next, wanted.bytes().size(),
                reinterpret_cast<char*>(wanted.bytes().data()));
    next += wanted.bytes().size();
    return Difference(slot.tensor, wanted, tolerance).empty();
  });
}

absl::Status Referee::Duel(const Candidate& rival,
                           const std::shared_ptr<Executable>& challenger,
                           Verdict& verdict) const {
  HEDDLE_ASSIGN_OR_RETURN(const Built built, Write(rival));
  HEDDLE_ASSIGN_OR_RETURN(const std::shared_ptr<Executable> holder,
                          Compile(job_.program().kernel, built.schedule,
                                  CompileOptionsOf(job_.options())));
  HEDDLE_RETURN_IF_ERROR(Time(holder).status());
  std::vector<double> ratios;
  std::vector<double> rivals;
  for (int turn = 0; turn < kTurns; ++turn) {
    HEDDLE_ASSIGN_OR_RETURN(const double own, Time(challenger));
    HEDDLE_ASSIGN_OR_RETURN(rivals.emplace_back(), Time(holder));
    ratios.push_back(own / rivals.back());
    if (turn >= 2 && std::ranges::min(ratios) > kGain) {
      break;
    }
  }
  verdict.rival_seconds = Median(rivals);
  verdict.seconds = Median(ratios) * verdict.rival_seconds;
  verdict.kind = Median(ratios) < kGain ? Kind::kFaster : Kind::kSlower;
  return absl::OkStatus();
}

absl::StatusOr<Verdict> Referee::Measure(const Candidate& candidate,
                                         std::string& answer) const {
  HEDDLE_ASSIGN_OR_RETURN(const Built built, Write(candidate));
  Verdict verdict = {Kind::kKnown, built.text, built.offered};
  if (known_.contains(built.text)) {
    return verdict;
  }
  HEDDLE_ASSIGN_OR_RETURN(const std::shared_ptr<Executable> executable,
                          Compile(job_.program().kernel, built.schedule,
                                  CompileOptionsOf(job_.options())));
  HEDDLE_RETURN_IF_ERROR(job_.Use(executable));
  HEDDLE_RETURN_IF_ERROR(job_.Call());
  HEDDLE_RETURN_IF_ERROR(fastest_ ? job_.Fetch() : job_.Finish().status());
  if (fastest_ && !GivesAnswer()) {
    verdict.kind = Kind::kWrong;
    return verdict;
  }
  for (const Slot& slot : job_.slots()) {
    if (!fastest_ && slot.is_result()) {
      answer.append(reinterpret_cast<const char*>(slot.tensor.bytes().data()),
                    slot.tensor.bytes().size());
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(verdict.seconds, Time(executable));
  if (!fastest_ || verdict.seconds < 1.5 * fastest_seconds_) {
    HEDDLE_ASSIGN_OR_RETURN(const double again, Time(executable));
    verdict.seconds = std::min(verdict.seconds, again);
  }
  verdict.kind = fastest_ ? Kind::kSlower : Kind::kFaster;
  if (fastest_ && verdict.seconds < kClose * fastest_seconds_) {
    HEDDLE_RETURN_IF_ERROR(Duel(*fastest_, executable, verdict));
  }
  return verdict;
}

Verdict Referee::Judge(const Candidate& candidate, Deadline deadline,
                       absl::FunctionRef<bool()> goes_on) {
  const absl::StatusOr<std::string> message = RunIsolated(
      [&] {
        std::string answer;
        const absl::StatusOr<Verdict> verdict = Measure(candidate, answer);
        const bool is_ours = absl::IsInternal(verdict.status());
        return Encode(
            verdict.value_or(Verdict{is_ours ? Kind::kBug : Kind::kFailed,
                                     std::string(verdict.status().message())}),
            answer);
      },
      deadline, goes_on);
  if (!message.ok()) {
    return {absl::IsAborted(message.status()) ? Kind::kLost : Kind::kFailed,
            std::string(message.status().message())};
  }
  Verdict verdict = Decode(*message, answer_);
  known_.insert(verdict.text);
  if (verdict.kind == Kind::kFaster) {
    fastest_ = candidate;
    fastest_seconds_ = verdict.seconds;
  } else if (verdict.rival_seconds > 0) {
    fastest_seconds_ = verdict.rival_seconds;
  }
  return verdict;
}

}  // namespace heddle::cli
