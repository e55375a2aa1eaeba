#include "heddle/testing/trials.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace heddle::test {
namespace {

constexpr size_t kDefaultCount = 6;

bool ParseEntry(std::string_view text, std::vector<int64_t>& numbers) {
  for (std::string_view number : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(number, &numbers.emplace_back())) {
      return false;
    }
  }
  return true;
}

bool ParseEntry(std::string_view text, ValueChoice& choice) {
  const std::pair<std::string_view, std::string_view> fraction =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  const std::pair<std::string_view, std::string_view> ends =
      absl::StrSplit(fraction.first, "..");
  choice.any = text == "any";
  return choice.any || (absl::SimpleAtoi(ends.first, &choice.least) &&
                        absl::SimpleAtoi(ends.second, &choice.most) &&
                        choice.least <= choice.most &&
                        (fraction.first == text ||
                         absl::SimpleAtoi(fraction.second, &choice.divisor)) &&
                        choice.divisor > 0);
}

// Nothing if there are no choices.
std::string ChoicesLine(std::string_view head,
                        const std::map<std::string, ValueChoice>& choices) {
  std::string text;
  for (const auto& [name, choice] : choices) {
    absl::StrAppend(
        &text, " ", name, "=",
        choice.any ? "any" : absl::StrCat(choice.least, "..", choice.most),
        choice.divisor == 1 ? "" : absl::StrCat("/", choice.divisor));
  }
  return text.empty() ? "" : absl::StrCat(head, text, "\n");
}

// Reads `name=entry name=entry ...`.
template <typename Map>
bool ParseEntries(std::string_view text, Map& entries) {
  for (std::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string_view> sides =
        absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (!ParseEntry(sides.second, entries[sides.first])) {
      return false;
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<Trials> Trials::Parse(std::string_view source) {
  Trials trials;
  for (const std::string_view line : absl::StrSplit(source, '\n')) {
    std::string_view rest = line;
    trials.strict = trials.strict || line == "# strict";
    trials.faults = trials.faults || line == "# faults";
    if ((absl::ConsumePrefix(&rest, "# sizes:") &&
         !ParseEntries(rest, trials.sizes)) ||
        (absl::ConsumePrefix(&rest, "# values:") &&
         !ParseEntries(rest, trials.values)) ||
        (absl::ConsumePrefix(&rest, "# diagonals:") &&
         !ParseEntries(rest, trials.diagonals)) ||
        (absl::ConsumePrefix(&rest, "# tolerance:") &&
         !absl::SimpleAtod(rest, &trials.tolerance)) ||
        (absl::ConsumePrefix(&rest, "# seed:") &&
         !absl::SimpleAtoi(rest, &trials.seed))) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot read the comment `", line, "`"));
    }
  }
  return trials;
}

std::string Trials::ToString() const {
  std::string text;
  if (!sizes.empty()) {
    text += "# sizes:";
    for (const auto& [name, numbers] : sizes) {
      absl::StrAppend(&text, " ", name, "=", absl::StrJoin(numbers, ","));
    }
    text += "\n";
  }
  absl::StrAppend(&text, ChoicesLine("# values:", values),
                  ChoicesLine("# diagonals:", diagonals));
  if (tolerance != 0) {
    absl::StrAppend(&text, "# tolerance: ", tolerance, "\n");
  }
  absl::StrAppend(&text, "# seed: ", seed, "\n", strict ? "# strict\n" : "",
                  faults ? "# faults\n" : "");
  return text;
}

size_t Trials::count() const {
  size_t longest = 0;
  for (const auto& [name, numbers] : sizes) {
    longest = std::max(longest, numbers.size());
  }
  return sizes.empty() ? kDefaultCount : longest;
}

Trials Trials::Only(size_t trial) const {
  Trials one = *this;
  one.seed += trial;
  for (auto& [name, numbers] : one.sizes) {
    numbers = {numbers[trial % numbers.size()]};
  }
  return one;
}

}  // namespace heddle::test
