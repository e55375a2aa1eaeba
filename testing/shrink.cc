#include "heddle/testing/shrink.h"

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "heddle/testing/trials.h"

namespace heddle::test {
namespace {

using Parts = std::vector<std::string_view>;

// `part` is a view into the text to be edited.
struct Edit {
  std::string_view part;
  std::string replacement;
};
using Edits = std::vector<Edit>;

std::string_view Through(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

int Nesting(char c) {
  return (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
}

// Splits where no bracket is open, and trims the parts.
Parts SplitOutside(std::string_view text, char separator) {
  Parts parts;
  size_t begin = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (depth > 0 || text[i] != separator)) {
      depth += Nesting(text[i]);
      continue;
    }
    const std::string_view part =
        absl::StripAsciiWhitespace(text.substr(begin, i - begin));
    if (!part.empty()) {
      parts.push_back(part);
    }
    begin = i + 1;
  }
  return parts;
}

// What the outermost brackets hold.
Parts Groups(std::string_view word) {
  Parts groups;
  size_t begin = 0;
  int depth = 0;
  for (size_t i = 0; i < word.size(); ++i) {
    depth += Nesting(word[i]);
    if (Nesting(word[i]) > 0 && depth == 1) {
      begin = i + 1;
    } else if (Nesting(word[i]) < 0 && depth == 0) {
      groups.push_back(word.substr(begin, i - begin));
    }
  }
  return groups;
}

// Removes `count` parts from `first` on, with their separators.
void AddRemoval(const Parts& parts, size_t first, size_t count, Edits& edits) {
  if (first + count < parts.size()) {
    edits.push_back({{parts[first].begin(), parts[first + count].begin()}});
  } else if (first > 0 && first + count == parts.size()) {
    edits.push_back({{parts[first - 1].end(), parts.back().end()}});
  }
}

void AddListEdits(std::string_view list, Edits& edits);

void AddWordEdits(std::string_view word, Edits& edits) {
  const Parts groups = Groups(word);
  if (!groups.empty()) {
    edits.push_back({word, "1"});
    edits.push_back({word, "true"});
  }
  for (std::string_view group : groups) {
    // `f(a, b)[i]` gives `a[i]` and `b[i]`.
    const std::string_view head(word.begin(), group.end() + 1);
    for (std::string_view item : SplitOutside(group, ',')) {
      edits.push_back({head, std::string(item)});
    }
  }
  for (std::string_view group : groups) {
    AddListEdits(group, edits);
  }
}

void AddListEdits(std::string_view list, Edits& edits) {
  const Parts items = SplitOutside(list, ',');
  for (size_t i = 0; i < items.size(); ++i) {
    AddRemoval(items, i, 1, edits);
    const Parts words = SplitOutside(items[i], ' ');
    // Two words are an operator and an operand, or the like of `step 2`.
    for (size_t w = 0; w < words.size(); ++w) {
      AddRemoval(words, w, 2, edits);
      AddRemoval(words, w, 1, edits);
    }
    for (std::string_view word : words) {
      AddWordEdits(word, edits);
    }
  }
}

Parts CodeLines(std::string_view text) {
  Parts lines;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (!line.empty() && !line.starts_with('#')) {
      lines.push_back(line);
    }
  }
  return lines;
}

// From the end, since a line tends to need those before it.
Edits LineEdits(std::string_view text) {
  Edits edits;
  Parts closers;
  const Parts lines = CodeLines(text);
  for (size_t i = lines.size(); i-- > 0;) {
    // With the line break after it.
    const std::string_view line =
        text.substr(lines[i].data() - text.data(), lines[i].size() + 1);
    const std::string_view bare = absl::StripAsciiWhitespace(line);
    if (bare == "}") {
      closers.push_back(line);
    } else if (!bare.ends_with('{') || closers.empty()) {
      edits.push_back({line});
    } else if (bare.starts_with('}')) {
      edits.push_back({{line.begin(), closers.back().begin()}});
    } else {
      const std::string_view block = Through(line, closers.back());
      edits.push_back({block});
      edits.push_back({block, std::string(line.end(), closers.back().begin())});
      closers.pop_back();
    }
  }
  return edits;
}

Edits ExpressionEdits(std::string_view text) {
  Edits edits;
  for (std::string_view line : CodeLines(text)) {
    AddListEdits(line, edits);
  }
  return edits;
}

Edits NumberEdits(std::string_view text) {
  Edits edits;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (line.starts_with('#') && !line.starts_with("# sizes:")) {
      continue;
    }
    for (std::string_view word :
         absl::StrSplit(line, absl::ByAnyChar(" ,.()[]=-"))) {
      if (uint64_t number = 0; absl::SimpleAtoi(word, &number) && number > 0) {
        for (uint64_t less : {uint64_t{0}, number / 2, number - 1}) {
          edits.push_back({word, absl::StrCat(less)});
        }
      }
    }
  }
  return edits;
}

Edits TrialEdits(std::string_view text) {
  Edits edits;
  const absl::StatusOr<Trials> trials = Trials::Parse(text);
  if (!trials.ok() || trials->count() == 1 || trials->sizes.empty()) {
    return edits;
  }
  std::string code;
  for (std::string_view line : CodeLines(text)) {
    absl::StrAppend(&code, line, "\n");
  }
  for (size_t t = 0; t < trials->count(); ++t) {
    edits.push_back({text, trials->Only(t).ToString() + code});
  }
  return edits;
}

}  // namespace

std::string Shrink(std::string_view source,
                   absl::FunctionRef<bool(const std::string&)> still_fails) {
  std::string text(source);
  std::set<std::string> tried = {text};
  for (std::string before; before != text;) {
    before = text;
    for (auto list : {TrialEdits, LineEdits, ExpressionEdits, NumberEdits}) {
      Edits edits = list(text);
      // After a success, the same place in the new list is about where it was.
      for (size_t i = 0; i < edits.size();) {
        std::string smaller = text;
        smaller.replace(edits[i].part.data() - text.data(),
                        edits[i].part.size(), edits[i].replacement);
        if (tried.insert(smaller).second && still_fails(smaller)) {
          text = std::move(smaller);
          edits = list(text);
        } else {
          ++i;
        }
      }
    }
  }
  return text;
}

}  // namespace heddle::test
