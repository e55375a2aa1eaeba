#include "heddle/frontend/encoding.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::frontend {
namespace {

struct CodePoint {
  uint32_t value = 0;
  int bytes = 0;  // 0 if the text does not start with valid UTF-8.
};

CodePoint Decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const int bytes = std::countl_one(lead);
  if (bytes == 0) {
    return {lead, 1};
  }
  if (bytes == 1 || bytes > 4 || text.size() < static_cast<size_t>(bytes)) {
    return {};
  }
  uint32_t value = lead & (0x7FU >> bytes);
  for (int i = 1; i < bytes; ++i) {
    if ((text[i] & 0xC0) != 0x80) {
      return {};
    }
    value = value << 6 | (text[i] & 0x3F);
  }
  static constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = 0xD800 <= value && value <= 0xDFFF;
  if (value < kLeast[bytes] || value > 0x10FFFF || surrogate) {
    return {};
  }
  return {value, bytes};
}

struct Lookalike {
  uint32_t first;
  uint32_t last;
  const char* help;
};

// What word processors, web pages and other languages put in place of ours.
constexpr Lookalike kLookalikes[] = {
    {'!', '!', "negate a condition with `not`"},
    {'\'', '\'', "strings take double quotes"},
    {'?', '?', "choose between values with `select(condition, a, b)`"},
    {'\\', '\\', "a statement goes on after an operator, or inside brackets"},
    {0xA0, 0xA0, "this is a no-break space: write a plain one"},
    {0xD7, 0xD7, "write `*`"},
    {0xF7, 0xF7, "write `/`"},
    {0x2000, 0x200A, "this is a typographic space: write a plain one"},
    {0x200B, 0x200F, "this character is invisible: delete it"},
    {0x2010, 0x2015, "write `-`"},
    {0x2018, 0x201F, "write a plain `\"`"},
    {0x2026, 0x2026, "write `..`"},
    {0x2192, 0x2192, "write `->`"},
    {0x2212, 0x2212, "write `-`"},
    {0x2260, 0x2260, "write `!=`"},
    {0x2264, 0x2264, "write `<=`"},
    {0x2265, 0x2265, "write `>=`"},
    {0xFEFF, 0xFEFF, "a byte order mark may only start the file: delete it"},
    {0x80, 0x10FFFF, "names are ASCII; other text may stand in comments"},
};

}  // namespace

absl::Status CheckEncoding(const std::shared_ptr<const Source>& source) {
  const std::string_view text = source->text;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      (text.size() >= 4 && ((text[0] == 0) != (text[1] == 0)) &&
       (text[0] == 0) == (text[2] == 0) && (text[1] == 0) == (text[3] == 0))) {
    // An excerpt would be noise.
    const auto blank = std::make_shared<Source>(Source{source->path, ""});
    return Diagnostic({blank, 0, 0}, "this file looks like UTF-16")
        .Help("save it as UTF-8")
        .status();
  }
  for (int at = 0; static_cast<size_t>(at) < text.size();) {
    const CodePoint point = Decode(text.substr(at));
    if (point.value == 0) {
      // The excerpt stops short of the byte, so that the message is UTF-8.
      const Location location = {
          std::make_shared<Source>(
              Source{source->path, std::string(text.substr(0, at))}),
          at, at};
      if (point.bytes == 1) {
        return ErrorAt(location, "a NUL byte: this is not a text file");
      }
      return Diagnostic(location,
                        absl::StrCat("byte 0x",
                                     absl::Hex(static_cast<uint8_t>(text[at])),
                                     " is not valid UTF-8"))
          .Help("save the file as UTF-8")
          .status();
    }
    at += point.bytes;
  }
  return absl::OkStatus();
}

absl::Status StrayCharacter(const std::shared_ptr<const Source>& source,
                            int offset) {
  const std::string_view rest = std::string_view(source->text).substr(offset);
  const auto [value, bytes] = Decode(rest);
  std::string number = absl::StrCat(absl::Hex(value, absl::kZeroPad4));
  for (char& digit : number) {
    digit = digit >= 'a' ? static_cast<char>(digit - 'a' + 'A') : digit;
  }
  std::string shown = absl::StrCat("`", rest.substr(0, bytes), "`");
  if (value < ' ' || (0x7F <= value && value <= 0xA0)) {
    shown = "U+" + number;
  } else if (value > 0x7F) {
    absl::StrAppend(&shown, " (U+", number, ")");
  }
  Diagnostic error({source, offset, offset + bytes},
                   "unexpected character " + shown);
  for (const auto& [first, last, help] : kLookalikes) {
    if (first <= value && value <= last) {
      return error.Help(help).status();
    }
  }
  return error.status();
}

}  // namespace heddle::frontend
