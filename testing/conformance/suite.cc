#include "heddle/testing/conformance/suite.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/supervisor.h"
#include "heddle/testing/survey.h"

namespace heddle::conformance {
namespace {

using Strings = std::vector<std::string>;

std::vector<Batch> AllBatches() {
  std::vector<Batch> all;
  for (const auto make : {OperationBatches, CaseFileBatches, ContractBatches,
                          WorkloadBatches, RandomProgramBatches}) {
    std::ranges::move(make(), std::back_inserter(all));
  }
  return all;
}

bool Matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + "/*").c_str(), name.c_str(), 0) == 0;
}

bool IsSelected(const Strings& patterns, const std::string& name) {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return Matches(pattern, name);
         });
}

const KnownFailure* FindKnown(const SuiteOptions& options,
                              const std::string& name) {
  const auto found = std::ranges::find_if(
      options.known_failures,
      [&](const KnownFailure& known) { return Matches(known.pattern, name); });
  return found == options.known_failures.end() ? nullptr : &*found;
}

// `what` says where the pattern comes from.
absl::Status CheckPattern(const std::vector<Batch>& batches,
                          const std::string& pattern, std::string_view what) {
  std::set<std::string> features;
  for (const Batch& batch : batches) {
    for (const std::string& name : batch.cases) {
      if (Matches(pattern, name)) {
        return absl::OkStatus();
      }
      features.insert(name.substr(0, name.find('/')));
    }
  }
  return Diagnostic({},
                    absl::StrCat("no case matches ", what, "`", pattern, "`"))
      .Suggest(pattern, Strings(features.begin(), features.end()))
      .Help("the features are " + absl::StrJoin(features, ", "))
      .status();
}

// Cases that are meant to be refused or to fail are kept from the others, which
// they would take with them.
std::vector<Attempt> Plan(const std::vector<Batch>& batches,
                          const Target& target, const SuiteOptions& options) {
  std::vector<Attempt> attempts;
  for (size_t b = options.shard; b < batches.size(); b += options.shard_count) {
    Attempt usual = {&batches[b]};
    Attempt known = {&batches[b]};
    for (size_t i = 0; i < batches[b].cases.size(); ++i) {
      const std::string& name = batches[b].cases[i];
      if (!IsSelected(options.patterns, name)) {
        continue;
      }
      if (!target.capabilities.has_f64 && absl::StrContains(name, "f64")) {
        attempts.push_back({&batches[b], {i}});
      } else {
        (FindKnown(options, name) != nullptr ? known : usual)
            .chosen.push_back(i);
      }
    }
    for (Attempt* attempt : {&usual, &known}) {
      if (!attempt->chosen.empty()) {
        attempts.push_back(std::move(*attempt));
      }
    }
  }
  return attempts;
}

void Excuse(Result& result, const KnownFailure& known) {
  if (result.verdict == Verdict::kFailed) {
    result.verdict = Verdict::kKnownFailure;
    result.message =
        absl::StrCat("known failure: ", known.reason, "\n", result.message);
  } else if (result.verdict == Verdict::kPassed) {
    result.verdict = Verdict::kUnexpectedPass;
    result.message =
        absl::StrCat("unexpected pass\nit is declared to fail by `",
                     known.pattern, ": ", known.reason, "`");
  }
}

}  // namespace

absl::StatusOr<std::vector<KnownFailure>> ParseKnownFailures(
    std::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");  // A byte order mark.
  std::vector<KnownFailure> all;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    std::pair<std::string, std::string> sides =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    absl::StripAsciiWhitespace(&sides.first);
    absl::StripAsciiWhitespace(&sides.second);
    if (sides.first.empty() || sides.second.empty()) {
      return ErrorAt(
          {}, absl::StrCat("a known failure is `PATTERN: REASON`, not `", line,
                           "`"));
    }
    all.push_back({sides.first, sides.second});
  }
  return all;
}

absl::StatusOr<Strings> ListCases(const Strings& patterns) {
  const std::vector<Batch> batches = AllBatches();
  for (const std::string& pattern : patterns) {
    HEDDLE_RETURN_IF_ERROR(CheckPattern(batches, pattern, ""));
  }
  Strings names;
  for (const Batch& batch : batches) {
    std::ranges::copy_if(
        batch.cases, std::back_inserter(names),
        [&](const std::string& name) { return IsSelected(patterns, name); });
  }
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<Report> RunSuite(const SuiteOptions& options) {
  const std::vector<Batch> batches = AllBatches();
  for (const std::string& pattern : options.patterns) {
    HEDDLE_RETURN_IF_ERROR(CheckPattern(batches, pattern, ""));
  }
  for (const KnownFailure& known : options.known_failures) {
    HEDDLE_RETURN_IF_ERROR(
        CheckPattern(batches, known.pattern, "the known failure "));
  }
  Report report = {.target = options.target};
  const absl::StatusOr<Capabilities> capabilities =
      test::SurveyTarget(options.target, options.hang_seconds);
  if (absl::IsUnavailable(capabilities.status())) {
    report.missing_device = capabilities.status().message();
    return report;
  }
  if (!capabilities.ok()) {
    return absl::NotFoundError(capabilities.status().message());
  }
  const Target target = {options.target, *capabilities};
  report.results = Supervise(
      Plan(batches, target, options), target,
      {options.fails_on_stderr, options.hang_seconds, options.progress});
  for (Result& result : report.results) {
    if (const KnownFailure* known = FindKnown(options, result.name)) {
      Excuse(result, *known);
    }
  }
  std::ranges::sort(report.results, {}, &Result::name);
  return report;
}

}  // namespace heddle::conformance
