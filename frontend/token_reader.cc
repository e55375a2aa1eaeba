#include "heddle/frontend/token_reader.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

std::string Describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::kLineEnd:
      return "the end of the line";
    case Token::Kind::kFileEnd:
      return "the end of the file";
    case Token::Kind::kString:
      return "a string";
    case Token::Kind::kKeyword:
      return absl::StrCat("the reserved word `", token.text, "`");
    default:
      return absl::StrCat("`", token.text, "`");
  }
}

struct Habit {
  std::string_view symbol;
  std::string_view help;
};

// From other languages.
constexpr Habit kHabits[] = {
    {"**", "write `pow(x, y)`, or multiply"},
    {"&&", "write `and`"},
    {"||", "write `or`"},
    {"//", "a comment starts with `#`"},
};

}  // namespace

const Token& TokenReader::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& TokenReader::Take() {
  const Token& token = Peek();
  next_ = std::min(next_ + 1, tokens_.size() - 1);
  return token;
}

bool TokenReader::Accept(std::string_view spelling) {
  if (!Peek().Is(spelling)) {
    return false;
  }
  Take();
  return true;
}

absl::Status TokenReader::Expect(std::string_view spelling,
                                 std::string_view purpose) {
  if (Accept(spelling)) {
    return absl::OkStatus();
  }
  return Expected(absl::StrCat("`", spelling, "` ", purpose)).status();
}

absl::StatusOr<Name> TokenReader::ExpectName(std::string_view what) {
  if (Peek().kind != Token::Kind::kName) {
    return Expected(what).status();
  }
  const Token& token = Take();
  return Name{std::string(token.text), Where(token)};
}

absl::Status TokenReader::List(std::string_view closer,
                               absl::FunctionRef<absl::Status()> item) {
  while (!Accept(closer)) {
    HEDDLE_RETURN_IF_ERROR(item());
    if (!Accept(",") && !Peek().Is(closer)) {
      return Expected(absl::StrCat("`,` or `", closer, "`")).status();
    }
  }
  return absl::OkStatus();
}

absl::Status TokenReader::Nested(absl::FunctionRef<absl::Status()> read) {
  if (nesting_ >= kMaxNesting) {
    return ErrorAt(Where(Peek()),
                   absl::StrCat("this is nested deeper than the limit of ",
                                kMaxNesting, " levels"));
  }
  ++nesting_;
  absl::Status status = read();
  --nesting_;
  return status;
}

bool TokenReader::Adjacent() const {
  return next_ > 0 && tokens_[next_ - 1].end() == Peek().begin;
}

Location TokenReader::Where(const Token& token) const {
  return {source_, token.begin, token.end()};
}

Location TokenReader::Since(int begin) const {
  return {source_, begin, next_ == 0 ? begin : tokens_[next_ - 1].end()};
}

Diagnostic TokenReader::Expected(std::string_view what) const {
  const Token& found = Peek();
  Location location = Where(found);
  // After `a +`, a `}` on the next line is not the one at fault.
  if (next_ > 0 && found.Is("}") &&
      tokens_[next_ - 1].kind != Token::Kind::kLineEnd) {
    const int end = tokens_[next_ - 1].end();
    if (source_->text.find('\n', end) < static_cast<size_t>(found.begin)) {
      location = {source_, end, end};
    }
  }
  Diagnostic error(
      location, absl::StrCat("expected ", what, ", found ", Describe(found)));
  for (const auto& [symbol, help] : kHabits) {
    if (found.Is(symbol)) {
      error.Help(help);
    }
  }
  return error;
}

}  // namespace heddle::frontend
