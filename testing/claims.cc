#include "heddle/testing/claims.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "heddle/heddle.h"
#include "heddle/runtime/device.h"
#include "heddle/testing/check.h"

namespace heddle::test {
namespace {

struct Subject {
  const Kernel& kernel;
  Schedule schedule;
  Trials trials;
};

absl::Status CheckAnswer(const Subject& subject, std::string_view target) {
  HEDDLE_ASSIGN_OR_RETURN(const int compared,
                          CheckSchedule(subject.kernel, subject.schedule,
                                        subject.trials, kNative, target));
  return compared > 0 ? absl::OkStatus()
                      : absl::UnknownError("no trial gave an answer");
}

absl::Status CheckLine(const Subject& subject, const std::string& backend,
                       std::string_view line) {
  auto [variant, rest] = std::pair<std::string_view, std::string_view>(
      absl::StrSplit(line, absl::MaxSplits(": ", 1)));
  const bool refuses = absl::ConsumeSuffix(&variant, " refuses");
  const std::string target = absl::StrCat(backend, ":", variant);
  const absl::StatusOr<std::string> assembly =
      Show(subject.kernel, subject.schedule, "asm", {.target = target});
  if (refuses) {
    const absl::Status refusal =
        VetRefusal(assembly.status(), subject.schedule);
    return !absl::IsInternal(refusal) &&
                   absl::StrContains(refusal.message(), rest)
               ? absl::OkStatus()
               : absl::UnknownError("it gives " + refusal.ToString());
  }
  HEDDLE_RETURN_IF_ERROR(assembly.status());
  for (std::string_view word : absl::StrSplit(rest, ' ')) {
    const bool lacks = absl::ConsumePrefix(&word, "!");
    if (absl::StrContains(*assembly, word) == lacks) {
      return absl::UnknownError(
          absl::StrCat(lacks ? "it has " : "it lacks ", word));
    }
  }
  return ProbeTarget(target).ok() ? CheckAnswer(subject, target)
                                  : absl::OkStatus();
}

}  // namespace

std::vector<Claims> ReadClaims(const std::string& folder) {
  std::vector<std::filesystem::path> paths(
      std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(paths);
  std::vector<Claims> all;
  for (const std::filesystem::path& path : paths) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    const Source source = {path.string(), text.str()};
    std::vector<std::string> lines;
    for (std::string_view line : absl::StrSplit(source.text, '\n')) {
      if (absl::ConsumePrefix(&line, "# on ")) {
        lines.emplace_back(line);
      } else if (line.starts_with("schedule ")) {
        const std::vector<std::string> words = absl::StrSplit(line, ' ');
        all.push_back({source, words[3], words[1], std::exchange(lines, {})});
      }
    }
  }
  return all;
}

absl::Status CheckClaims(const Claims& claims, const std::string& backend) {
  HEDDLE_ASSIGN_OR_RETURN(const Module module, Parse(claims.source));
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel,
                          FindKernel(module, claims.kernel));
  Subject subject = {*kernel};
  HEDDLE_ASSIGN_OR_RETURN(subject.schedule,
                          FindSchedule(module, *kernel, claims.schedule));
  HEDDLE_ASSIGN_OR_RETURN(subject.trials, Trials::Parse(claims.source.text));
  HEDDLE_RETURN_IF_ERROR(CheckAnswer(subject, kDefaultTarget));
  std::string faults = claims.lines.empty() ? "it claims nothing" : "";
  for (const std::string& line : claims.lines) {
    if (const absl::Status status = CheckLine(subject, backend, line);
        !status.ok()) {
      absl::StrAppend(&faults, "on ", line, "\n  ", status.message(), "\n");
    }
  }
  return faults.empty() ? absl::OkStatus() : absl::UnknownError(faults);
}

}  // namespace heddle::test
