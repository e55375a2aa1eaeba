#include "heddle/passes/loop/pass_cases.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/text/parser.h"
#include "heddle/passes/loop/test_function.h"
#include "heddle/passes/registry.h"

namespace heddle {
namespace {

std::vector<std::string> Lines(const Function& function) {
  std::vector<std::string> lines =
      absl::StrSplit(ToBriefString(function), '\n', absl::SkipEmpty());
  lines.pop_back();  // The function's closing brace.
  return lines;
}

}  // namespace

PassCases PassCases::Parse(std::string_view text) {
  PassCases file;
  std::string* part = &file.head;
  for (std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&line, "=== ")) {
      part = &file.cases.emplace_back(PassCase{std::string(line)}).before;
    } else if (!file.cases.empty() && absl::ConsumePrefix(&line, "--- ")) {
      file.cases.back().passes = line;
      part = &file.cases.back().after;
    } else {
      absl::StrAppend(part, line, "\n");
    }
  }
  return file;
}

std::string PassCases::ToString() const {
  std::string text = head;
  for (const PassCase& one : cases) {
    absl::StrAppend(&text, "\n=== ", one.title, "\n", one.before, "--- ",
                    one.passes, "\n", one.after);
  }
  return text;
}

absl::StatusOr<Function> PassCases::Apply(const PassCase& one) const {
  TestFunction test;
  HEDDLE_ASSIGN_OR_RETURN(test.function,
                          ParseFunction({one.title, head + one.before + "}"}));
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Pass> passes,
                          FindPasses(absl::StrSplit(one.passes, ',')));
  HEDDLE_RETURN_IF_ERROR(test.Apply(passes));
  return std::move(test.function);
}

absl::StatusOr<std::string> PassCases::After(const PassCase& one) const {
  const absl::StatusOr<Function> result = Apply(one);
  if (absl::IsFailedPrecondition(result.status())) {
    return absl::StrCat(result.status().message(), "\n");
  }
  HEDDLE_RETURN_IF_ERROR(result.status());
  HEDDLE_ASSIGN_OR_RETURN(const Function empty,
                          ParseFunction({"the head", head + "}"}));
  const std::vector<std::string> lines = Lines(*result);
  const std::vector<std::string> common = Lines(empty);
  std::string text;
  for (const std::string& line :
       std::span(std::ranges::mismatch(lines, common).in1, lines.end())) {
    absl::StrAppend(&text, absl::StripPrefix(line, "  "), "\n");
  }
  return text;
}

}  // namespace heddle
