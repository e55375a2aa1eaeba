// Text as JSON, for the page and the profile.

#ifndef HEDDLE_TOOLS_JSON_H_
#define HEDDLE_TOOLS_JSON_H_

#include <string>
#include <string_view>

#include "absl/strings/str_format.h"

namespace heddle {

// With its quotes. It is safe inside an HTML script element too.
inline std::string JsonString(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '<' ||
        static_cast<unsigned char>(c) < ' ') {
      absl::StrAppendFormat(&out, "\\u%04x", c);
    } else {
      out += c;
    }
  }
  return out + '"';
}

}  // namespace heddle

#endif  // HEDDLE_TOOLS_JSON_H_
