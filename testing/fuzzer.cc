#include "heddle/testing/fuzzer.h"

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "heddle/testing/child.h"
#include "heddle/testing/outcome.h"
#include "heddle/testing/pair.h"
#include "heddle/testing/shrink.h"

namespace heddle::test {
namespace {

// A message from a child starts with one of these.
constexpr char kTrying = 'T';   // Then a source text.
constexpr char kCount = 'C';    // Then a table, a row and a number.
constexpr char kPassed = 'P';   // The pair is done.
constexpr char kFailure = 'F';  // Then what went wrong.

// Further failures with one gist are seldom worth a job's time.
constexpr int kShrinksPerGist = 6;
constexpr int kMessageLines = 16;

std::string Tagged(char tag, std::string_view text) {
  return std::string(1, tag).append(text);
}

void SendCount(Child::Send send, const Tally& tally, int64_t number = 1) {
  send(
      Tagged(kCount, absl::StrCat(tally.table, "\n", tally.row, "\n", number)));
}

void AddCount(std::string_view message, FuzzSummary& summary) {
  const std::vector<std::string> fields =
      absl::StrSplit(message.substr(1), '\n');
  int64_t number = 0;
  ABSL_CHECK(fields.size() == 3 && absl::SimpleAtoi(fields[2], &number));
  summary.tables[fields[0]][fields[1]] += number;
}

std::string Verdict(const Outcome& outcome) {
  if (outcome.is_past_limit) {
    return "for a limit of the device";
  }
  if (!outcome.keeps_answer) {
    return "not for a dependence";
  }
  if (!*outcome.keeps_answer) {
    return "wrong answer";
  }
  if (absl::StrContains(outcome.refusal, " may ") ||
      absl::StrContains(outcome.refusal, "too intricate")) {
    return "same answer; the conflict is possible, not certain";
  }
  const std::string_view note = std::string_view(outcome.refusal)
                                    .substr(0, outcome.refusal.find("\nhelp"));
  const bool race =
      absl::StrContains(note, "into the same result") ||
      (absl::StrContains(note, " updates ") && note.ends_with(" updates"));
  return race ? "same answer; two updates of one element, which brute force "
                "does not race"
              : "same answer; a certain conflict that these sizes and values "
                "hide";
}

// Call it in a Child.
Outcome ExamineHere(const std::string& source, std::string_view stage,
                    const FuzzOptions& options) {
  Outcome outcome = Examine(source, stage, options.target);
  const std::string errors = Child::TakeErrors();
  const std::string_view report = absl::StripAsciiWhitespace(errors);
  if (options.fails_on_stderr && !report.empty()) {
    // The report comes first, since it says more than a wrong answer does.
    outcome.failure =
        absl::StrCat("on stderr: ", report, "\n", outcome.failure);
  }
  return outcome;
}

// Returns whether it passed.
bool RunPair(uint64_t seed, const FuzzOptions& options, Child::Send send) {
  const Pair pair = GeneratePair(
      seed, [&](const std::string& source) { send(Tagged(kTrying, source)); },
      options.style);
  auto send_all = [&](const std::vector<Tally>& tallies) {
    for (const Tally& tally : tallies) {
      SendCount(send, tally);
    }
  };
  send_all(pair.always);
  const Outcome outcome = ExamineHere(pair.source, options.stage, options);
  if (!outcome.failure.empty()) {
    send(Tagged(kFailure, outcome.failure));
    return false;
  }
  if (outcome.refusal.empty()) {
    SendCount(send, {"pairs", "accepted"});
    SendCount(send, {"calls", "with values compared"}, outcome.trials_compared);
    SendCount(send, {"calls", "that rightly failed"}, outcome.trials_failed);
    send_all(pair.if_accepted);
    send_all(outcome.directives);
  } else {
    send_all({{"pairs", "refused"}, {"refusals", Gist(outcome.refusal)}});
    SendCount(send, {"refusals, by brute force", Verdict(outcome)});
    if (outcome.keeps_answer == true && !options.directory.empty()) {
      std::ofstream(std::filesystem::path(options.directory) /
                    absl::StrCat("refused_", seed, ".hd"))
          << pair.source;
    }
  }
  send(Tagged(kPassed, ""));
  return true;
}

// What goes wrong with `source`, or an empty string.
std::string Probe(const std::string& source, std::string_view stage,
                  const FuzzOptions& options) {
  Child child(options.hang_seconds, [&](Child::Send send) {
    send(ExamineHere(source, stage, options).failure);
  });
  const std::optional<std::string> failure = child.Receive();
  return failure ? *failure : child.Death();
}

struct Blame {
  std::string stage;
  std::string failure;
};

Blame FirstToFail(const std::string& source, const FuzzOptions& options) {
  for (const std::string& stage : Stages()) {
    if (std::string failure = Probe(source, stage, options); !failure.empty()) {
      return {stage, std::move(failure)};
    }
  }
  return {};
}

std::string Report(const Blame& blame, const std::string& source) {
  std::string report = absl::StrCat("# Fails at stage `", blame.stage, "`:\n");
  int lines = 0;
  for (std::string_view line :
       absl::StrSplit(blame.failure, '\n', absl::SkipEmpty())) {
    if (++lines <= kMessageLines) {
      absl::StrAppend(&report, "#   ", line, "\n");
    }
  }
  return report + source;
}

// One process's share of the pairs. A worker goes through them until one fails.
class Job {
 public:
  Job(const FuzzOptions& options, int first)
      : options_(options), next_(first) {}

  FuzzSummary Run() && {
    while (next_ < options_.count) {
      if (const std::string failure = RunWorker(); !failure.empty()) {
        Record(failure);
        Advance();
      }
    }
    return std::move(summary_);
  }

 private:
  void Advance() {
    ++summary_.tables["pairs"]["all"];
    next_ += options_.jobs;
    source_.clear();
  }

  std::string RunWorker() {
    Child worker(options_.hang_seconds, [&](Child::Send send) {
      int64_t i = next_;
      while (i < options_.count && RunPair(options_.seed + i, options_, send)) {
        i += options_.jobs;
      }
    });
    while (const std::optional<std::string> message = worker.Receive()) {
      switch (message->front()) {
        case kTrying:
          source_ = message->substr(1);
          break;
        case kCount:
          AddCount(*message, summary_);
          break;
        case kPassed:
          Advance();
          break;
        default:
          return message->substr(1);
      }
    }
    return worker.Death();
  }

  void Record(const std::string& failure) {
    ++summary_.tables["pairs"]["failed"];
    std::string report;
    if (++summary_.tables["failures"][Gist(failure)] <= kShrinksPerGist &&
        options_.shrink_seconds > 0) {
      report = Investigate(source_, options_);
    }
    if (report.empty()) {
      report = "# Not shrunk.\n" + Report({options_.stage, failure}, source_);
    }
    const uint64_t seed = options_.seed + next_;
    std::cout << absl::StrCat("\n# The pair with --seed=", seed, "\n", report)
              << std::flush;
    if (!options_.directory.empty()) {
      const std::filesystem::path path =
          std::filesystem::path(options_.directory) /
          absl::StrCat("seed_", seed, ".hd");
      if (!(std::ofstream(path) << report << std::flush)) {
        std::cout << "cannot write " << path << "\n";
      }
    }
  }

  const FuzzOptions& options_;
  int64_t next_;
  std::string source_;  // What the worker is trying.
  FuzzSummary summary_;
};

}  // namespace

int64_t FuzzSummary::Count(const std::string& table,
                           const std::string& row) const {
  const auto found = tables.find(table);
  return found != tables.end() && found->second.contains(row)
             ? found->second.at(row)
             : 0;
}

std::string FuzzSummary::ToString() const {
  std::string text;
  for (const auto& [table, rows] : tables) {
    if (table != "pairs") {
      absl::StrAppend(&text, table, "\n");
      for (const auto& [row, count] : rows) {
        absl::StrAppendFormat(&text, "%8d  %s\n", count, row);
      }
    }
  }
  absl::StrAppendFormat(&text, "%d pairs: %d accepted, %d refused, %d failed\n",
                        Count("pairs", "all"), Count("pairs", "accepted"),
                        Count("pairs", "refused"), Count("pairs", "failed"));
  return text;
}

FuzzSummary Fuzz(const FuzzOptions& options) {
  std::deque<Child> jobs;
  for (int first = 0; first < options.jobs; ++first) {
    jobs.emplace_back(/*seconds=*/0, [&](Child::Send send) {
      const FuzzSummary share = Job(options, first).Run();
      for (const auto& [table, rows] : share.tables) {
        for (const auto& [row, count] : rows) {
          SendCount(send, {table, row}, count);
        }
      }
    });
  }
  FuzzSummary summary;
  for (Child& job : jobs) {
    while (const std::optional<std::string> message = job.Receive()) {
      AddCount(*message, summary);
    }
    const std::string death = job.Death();
    ABSL_CHECK(death.empty()) << "the fuzzer itself failed: " << death;
  }
  return summary;
}

std::string Investigate(const std::string& source, const FuzzOptions& options) {
  const Blame blame = FirstToFail(source, options);
  if (blame.failure.empty()) {
    return "";
  }
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::seconds(options.shrink_seconds);
  const std::string gist = Gist(blame.failure);
  const std::string shrunk = Shrink(source, [&](const std::string& smaller) {
    return std::chrono::steady_clock::now() < deadline &&
           Gist(Probe(smaller, blame.stage, options)) == gist;
  });
  // A race may not show every time.
  const Blame last = shrunk == source ? blame : FirstToFail(shrunk, options);
  return Report(last.failure.empty() ? blame : last, shrunk);
}

}  // namespace heddle::test
