#include "heddle/ir/serial/places.h"

#include <cstddef>
#include <string_view>
#include <utility>

namespace heddle::serial {

void Places::Add(const Location& location) {
  by_offset_[location.source.get()].try_emplace(location.begin);
}

void Places::Resolve() {
  for (auto& [source, places] : by_offset_) {
    const std::string_view text = source->text;
    // A byte order mark takes no column.
    size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    Place here = {1, 1};
    for (auto& [offset, place] : places) {
      for (; std::cmp_less(at, offset) && at < text.size(); ++at) {
        if (text[at] == '\n') {
          here = {here.line + 1, 1};
        } else if ((text[at] & 0xC0) != 0x80) {
          ++here.column;
        }
      }
      place = source->line != 0 ? Place{source->line, source->column} : here;
    }
  }
}

Places::Place Places::Find(const Location& location) const {
  return by_offset_.at(location.source.get()).at(location.begin);
}

}  // namespace heddle::serial
