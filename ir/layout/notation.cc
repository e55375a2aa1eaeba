#include "heddle/ir/layout/notation.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/character.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

// Names the character that `text` starts with, which is not printable ASCII.
std::string DescribeCharacter(std::string_view text) {
  const Character character = FirstCharacter(text);
  if (character.bytes < 2) {
    return absl::StrFormat("the byte 0x%02X",
                           static_cast<unsigned char>(text[0]));
  }
  const std::string_view fix = FixForLookalike(character);
  return absl::StrFormat("U+%04X: %s", character.value,
                         fix.empty() ? "the notation is plain ASCII" : fix);
}

absl::StatusOr<Tuple> ReadTuple(Scanner& scanner, int depth) {
  HEDDLE_RETURN_IF_ERROR(scanner.CheckLimits(depth));
  if (!scanner.Take('(')) {
    HEDDLE_ASSIGN_OR_RETURN(const int64_t number, scanner.TakeNumber());
    return Tuple(number);
  }
  Tuple tuple;
  do {
    HEDDLE_ASSIGN_OR_RETURN(const Tuple mode, ReadTuple(scanner, depth + 1));
    tuple.Append(mode);
  } while (scanner.Take(',') && !scanner.At(')'));
  if (!scanner.Take(')')) {
    return scanner.Expected("`,` or `)`");
  }
  return tuple;
}

}  // namespace

absl::StatusOr<Layout> ParseLayout(std::string_view text) {
  Scanner scanner(text);
  HEDDLE_ASSIGN_OR_RETURN(const Tuple shape, ReadTuple(scanner, 0));
  if (!scanner.Take(':')) {
    return scanner.Expected("`:`");
  }
  HEDDLE_ASSIGN_OR_RETURN(const Tuple stride, ReadTuple(scanner, 0));
  if (!scanner.AtEnd()) {
    return scanner.Expected("the end");
  }
  return Layout::Make(shape, stride);
}

bool Scanner::AtNumber() const {
  size_t ahead = At('_') ? 1 : 0;
  ahead += Peek(ahead) == '-' ? 1 : 0;
  return absl::ascii_isdigit(Peek(ahead));
}

std::string_view Scanner::PeekName() const {
  size_t length = 0;
  if (absl::ascii_isalpha(Peek(0))) {
    while (absl::ascii_isalnum(Peek(length)) || Peek(length) == '_' ||
           Peek(length) == '.') {
      ++length;
    }
  }
  return text_.substr(position_, length);
}

void Scanner::SkipSpace() {
  while (absl::ascii_isspace(Peek(0))) {
    ++position_;
  }
}

void Scanner::Skip(size_t bytes) {
  position_ += bytes;
  taken_end_ = position_;
  SkipSpace();
}

bool Scanner::Take(char punctuation) {
  if (!At(punctuation)) {
    return false;
  }
  Skip(1);
  return true;
}

absl::StatusOr<int64_t> Scanner::TakeNumber() {
  if (!AtNumber()) {
    return Expected("a number");
  }
  const size_t first = At('_') ? 1 : 0;
  size_t end = first + 1;
  while (absl::ascii_isdigit(Peek(end))) {
    ++end;
  }
  int64_t number = 0;
  if (!absl::SimpleAtoi(text_.substr(position_ + first, end - first),
                        &number)) {
    return Refusal("this number overflows 64 bits");
  }
  Skip(end);
  return number;
}

absl::Status Scanner::Expected(std::string_view wanted) const {
  if (AtEnd()) {
    return Refusal("expected ", wanted, ", but the text ends");
  }
  const std::string_view rest = text_.substr(position_);
  const std::string_view name = PeekName();
  return Refusal(
      "expected ", wanted, ", not ",
      absl::ascii_isgraph(rest[0])
          ? absl::StrCat("`", name.empty() ? rest.substr(0, 1) : name, "`")
          : DescribeCharacter(rest));
}

absl::Status Scanner::CheckLimits(int depth) const {
  if (text_.size() > kMostTextBytes) {
    return Refusal("the text is longer than ", kMostTextBytes, " bytes");
  }
  return depth <= kMostTextDepth ? absl::OkStatus()
                                 : Refusal("the text is nested more than ",
                                           kMostTextDepth, " deep");
}

}  // namespace heddle::layout
