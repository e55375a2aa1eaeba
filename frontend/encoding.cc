#include "heddle/frontend/encoding.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/ir/character.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::frontend {
namespace {

// Empty if there is none to give.
std::string_view HelpFor(Character character) {
  switch (character.value) {
    case '!':
      return "negate a condition with `not`";
    case '\'':
      return "strings take double quotes";
    case '?':
      return "choose between values with `select(condition, a, b)`";
    case '\\':
      return "a statement goes on after an operator, or inside brackets";
    default:
      break;
  }
  const std::string_view fix = FixForLookalike(character);
  return fix.empty() && character.value > 0x7F
             ? "names are ASCII; other text may stand in comments"
             : fix;
}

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
    const Character point = FirstCharacter(text.substr(at));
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
  const Character character = FirstCharacter(rest);
  const auto [value, bytes] = character;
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
  const std::string_view help = HelpFor(character);
  return help.empty() ? error.status() : error.Help(help).status();
}

}  // namespace heddle::frontend
