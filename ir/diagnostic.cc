#include "heddle/ir/diagnostic.h"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {
namespace {

std::string Line(const Location& location, std::string_view severity,
                 std::string_view message) {
  std::string line = location.ToString();
  if (!line.empty()) {
    line += ": ";
  }
  return line.append(severity).append(": ").append(message);
}

// The edits from `a` to `b`, where a swap of neighbours is one and a change of
// case is none.
size_t EditDistance(std::string_view a, std::string_view b) {
  auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

Diagnostic::Diagnostic(const Location& location, std::string_view message)
    : text_(Line(location, "error", message) + location.Excerpt()) {}

Diagnostic& Diagnostic::Note(const Location& location,
                             std::string_view message) {
  text_ += "\n" + Line(location, "note", message);
  return *this;
}

Diagnostic& Diagnostic::Help(std::string_view message) {
  text_ += "\n" + Line({}, "help", message);
  return *this;
}

Diagnostic& Diagnostic::Suggest(std::string_view name,
                                std::span<const std::string> candidates) {
  // EditDistance takes quadratic time.
  constexpr size_t kLongestName = 100;
  if (name.size() > kLongestName) {
    return *this;
  }
  const std::string* best = nullptr;
  // Fewer edits than this, so that some of a short name must be left.
  size_t limit = std::min<size_t>((name.size() + 4) / 3 + (name.size() > 2), 4);
  for (const std::string& candidate : candidates) {
    const size_t gap = std::max(name.size(), candidate.size()) -
                       std::min(name.size(), candidate.size());
    if (candidate == name || gap >= limit) {
      continue;
    }
    if (const size_t distance = EditDistance(name, candidate);
        distance < limit) {
      best = &candidate;
      limit = distance;
    }
  }
  return best == nullptr ? *this : Help("did you mean `" + *best + "`?");
}

absl::Status ErrorAt(const Location& location, std::string_view message) {
  return Diagnostic(location, message).status();
}

}  // namespace heddle
