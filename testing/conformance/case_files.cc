// The files in cases/FEATURE/. Each schedule is a case, FEATURE/SCHEDULE. Two
// comments make batches of them:
//
//   # together        The schedules touch different stages, and apply at once.
//   # types: i8 f32   Each line with TYPE in it is repeated for each of those,
//                     and the cases are FEATURE/SCHEDULE/TYPE.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/sources.h"

namespace heddle::conformance {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kTypesComment = "# types: ";

struct CaseFile {
  explicit CaseFile(Source file)
      : source(std::move(file)),
        feature(source.path.substr(0, source.path.find('/'))) {
    for (std::string_view line : absl::StrSplit(source.text, '\n')) {
      together = together || line == "# together";
      if (absl::ConsumePrefix(&line, kTypesComment)) {
        types = absl::StrSplit(line, ' ');
      } else if (absl::ConsumePrefix(&line, "schedule ")) {
        schedules.emplace_back(line.substr(0, line.find(' ')));
      }
    }
  }

  std::string TextFor(const Strings& some_types) const {
    std::string text;
    for (const std::string_view line : absl::StrSplit(source.text, '\n')) {
      if (absl::StrContains(line, "TYPE")) {
        for (const std::string& type : some_types) {
          absl::StrAppend(&text, absl::StrReplaceAll(line, {{"TYPE", type}}),
                          "\n");
        }
      } else if (!line.starts_with(kTypesComment)) {
        absl::StrAppend(&text, line, "\n");
      }
    }
    return text;
  }

  absl::Status Try(const Target& target, const Strings& some_schedules,
                   const Strings& some_types) const {
    HEDDLE_ASSIGN_OR_RETURN(
        Program program,
        Program::Parse(
            {"testing/conformance/cases/" + source.path, TextFor(some_types)}));
    program.schedule.directives.clear();
    for (const Schedule& schedule : program.written) {
      if (std::ranges::count(some_schedules, schedule.name) != 0) {
        program.Add(schedule);
      }
    }
    return target.Try(program);
  }

  Source source;
  std::string feature;
  Strings schedules;
  Strings types;
  bool together = false;
};

Strings Select(const Strings& all, Chosen chosen) {
  Strings some;
  for (const size_t i : chosen) {
    some.push_back(all[i]);
  }
  return some;
}

Batch BatchOfSchedules(const CaseFile& file, const Strings& schedules) {
  Batch batch;
  for (const std::string& schedule : schedules) {
    batch.cases.push_back(absl::StrCat(file.feature, "/", schedule));
  }
  batch.run = [=](const Target& target, Chosen chosen) {
    return AllOrNothing(file.Try(target, Select(schedules, chosen), {}),
                        chosen);
  };
  return batch;
}

Batch BatchOfTypes(const CaseFile& file, const std::string& schedule) {
  Batch batch;
  for (const std::string& type : file.types) {
    batch.cases.push_back(absl::StrCat(file.feature, "/", schedule, "/", type));
  }
  batch.run = [=](const Target& target, Chosen chosen) {
    return AllOrNothing(
        file.Try(target, {schedule}, Select(file.types, chosen)), chosen);
  };
  return batch;
}

}  // namespace

std::vector<Batch> CaseFileBatches() {
  std::vector<Batch> batches;
  for (Source& source : Unbundle(kCaseFiles)) {
    const CaseFile file(std::move(source));
    if (file.together) {
      batches.push_back(BatchOfSchedules(file, file.schedules));
      continue;
    }
    for (const std::string& schedule : file.schedules) {
      batches.push_back(file.types.empty() ? BatchOfSchedules(file, {schedule})
                                           : BatchOfTypes(file, schedule));
    }
  }
  return batches;
}

}  // namespace heddle::conformance
