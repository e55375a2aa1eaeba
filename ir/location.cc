#include "heddle/ir/location.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {
namespace {

// A long line is cut to about this many bytes on each side of the caret.
constexpr size_t kExcerptReach = 120;

bool StartsCodePoint(char c) { return (c & 0xC0) != 0x80; }

size_t CodePoints(std::string_view text) {
  return std::ranges::count_if(text, StartsCodePoint);
}

size_t LineStart(std::string_view text, size_t offset) {
  const size_t line_end = text.substr(0, offset).rfind('\n');
  if (line_end != std::string_view::npos) {
    return line_end + 1;
  }
  // A byte order mark takes no column.
  return text.starts_with("\xEF\xBB\xBF") ? std::min<size_t>(3, offset) : 0;
}

}  // namespace

Location Location::At(std::string path, int line, int column) {
  return {std::make_shared<const Source>(Source{
      .path = std::move(path), .line = std::max(line, 1), .column = column})};
}

std::string Location::ToString() const {
  if (source == nullptr) {
    return "";
  }
  if (source->line != 0) {
    return source->path + ":" + std::to_string(source->line) +
           (source->column != 0 ? ":" + std::to_string(source->column) : "");
  }
  const std::string_view before =
      std::string_view(source->text).substr(0, begin);
  const size_t column =
      CodePoints(before.substr(LineStart(before, before.size())));
  return source->path + ":" +
         std::to_string(std::ranges::count(before, '\n') + 1) + ":" +
         std::to_string(column + 1);
}

std::string Location::Excerpt() const {
  if (source == nullptr || source->line != 0) {
    return "";
  }
  const std::string_view text = source->text;
  const size_t at = std::min<size_t>(begin, text.size());
  size_t first =
      std::max(LineStart(text, at), at - std::min(at, kExcerptReach));
  size_t last = std::min(
      {text.find_first_of("\r\n", at), text.size(), at + kExcerptReach});
  while (first < at && (!StartsCodePoint(text[first]) || text[first] == ' ' ||
                        text[first] == '\t')) {
    ++first;
  }
  while (last < text.size() && !StartsCodePoint(text[last])) {
    ++last;
  }
  // Control characters would move the caret, or drive the terminal.
  std::string line(text.substr(first, last - first));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  const size_t stop = std::clamp<size_t>(end, at, last);
  const size_t width =
      std::max<size_t>(CodePoints(text.substr(at, stop - at)), 1);
  return "\n    " + line + "\n    " +
         std::string(CodePoints(text.substr(first, at - first)), ' ') + "^" +
         std::string(width - 1, '~');
}

}  // namespace heddle
