#include "heddle/frontend/lexer.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/encoding.h"
#include "heddle/frontend/limits.h"
#include "heddle/ir/character.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kKeywords[] = {
    "kernel", "schedule", "const",  "def",    "func",   "temp",
    "let",    "for",      "in",     "where",  "step",   "reverse",
    "if",     "else",     "domain", "assume", "repeat", "inout",
    "and",    "or",       "not",    "true",   "false"};

// The parser refuses those from `**` on, and says what to write instead.
constexpr std::string_view kPairs[] = {
    "->", "..", "//", "<<", ">>", "==", "!=", "<=",
    ">=", "+=", "-=", "*=", "/=", "**", "&&", "||"};
constexpr std::string_view kSingles = "()[]{},;:.$=+-*/%&|^~<>";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

bool IsNameChar(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Whether a statement cannot end with `token`.
bool WantsMore(const Token& token) {
  if (token.kind == Kind::kSymbol) {
    return kClosers.find(token.text[0]) == std::string_view::npos;
  }
  return token.Is("and") || token.Is("or") || token.Is("not") ||
         token.Is("in") || token.Is("where") || token.Is("step") ||
         token.Is("else");
}

bool ContinuesLine(const Token& token) {
  return token.Is(".") || token.Is("->") || token.Is("{") || token.Is("else");
}

class Lexer {
 public:
  explicit Lexer(std::shared_ptr<const Source> source)
      : source_(std::move(source)), text_(source_->text) {}

  absl::StatusOr<std::vector<Token>> Run() {
    at_ = text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    while (at_ < text_.size()) {
      HEDDLE_RETURN_IF_ERROR(Step());
      if (tokens_.size() > kMaxTokens) {
        return ErrorAt(
            Where(tokens_.back()),
            absl::StrCat("the file has more tokens than the limit of ",
                         kMaxTokens));
      }
    }
    if (!open_.empty()) {
      return NeverClosed().status();
    }
    // "Found the end of the file" is best shown after the last token.
    const int end = tokens_.empty() ? 0 : tokens_.back().begin;
    const bool after_line =
        tokens_.empty() || tokens_.back().kind == Kind::kLineEnd;
    tokens_.push_back({.begin = after_line ? end : tokens_.back().end()});
    return std::move(tokens_);
  }

 private:
  char At(size_t offset) const {
    return offset < text_.size() ? text_[offset] : '\0';
  }
  Location Where(const Token& token) const {
    return {source_, token.begin, token.end()};
  }

  absl::Status Step() {
    const char c = text_[at_];
    if (c == '\n' || c == '\r') {
      EndLine();
    } else if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (c == '#') {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    } else if (StartsNumber()) {
      Emit(Kind::kNumber, NumberEnd());
    } else if (IsNameChar(c)) {
      return Word();
    } else if (c == '"') {
      return String();
    } else {
      return Symbol();
    }
    return absl::OkStatus();
  }

  void Emit(Kind kind, size_t end) {
    const Token token = {.kind = kind,
                         .begin = static_cast<int>(at_),
                         .text = text_.substr(at_, end - at_)};
    if (ContinuesLine(token) && !tokens_.empty() &&
        tokens_.back().kind == Kind::kLineEnd) {
      tokens_.pop_back();
    }
    if ((token.Is(":") || token.Is("in")) && !open_.empty()) {
      tokens_[open_.back()].holds_loop_head = true;
    }
    tokens_.push_back(token);
    at_ = end;
  }

  void EndLine() {
    const bool in_brackets = !open_.empty() && !tokens_[open_.back()].Is("{");
    if (in_brackets || tokens_.empty() || WantsMore(tokens_.back()) ||
        tokens_.back().kind == Kind::kLineEnd) {
      ++at_;
    } else {
      Emit(Kind::kLineEnd, at_ + 1);
    }
  }

  // The dot of `g.0` starts none.
  bool StartsNumber() const {
    return absl::ascii_isdigit(At(at_)) ||
           (At(at_) == '.' && absl::ascii_isdigit(At(at_ + 1)) &&
            (at_ == 0 || !IsNameChar(At(at_ - 1))));
  }

  // Takes in trailing letters too, so that `1.0f` is refused as a whole.
  size_t NumberEnd() const {
    const bool hex = absl::ascii_tolower(At(at_ + 1)) == 'x';
    size_t end = at_;
    while (true) {
      const char c = At(end);
      const bool point = c == '.' && At(end + 1) != '.';
      const bool exponent_sign = (c == '+' || c == '-') && !hex &&
                                 absl::ascii_tolower(At(end - 1)) == 'e';
      if (!IsNameChar(c) && !point && !exponent_sign) {
        return end;
      }
      ++end;
    }
  }

  absl::Status Word() {
    size_t end = at_;
    while (IsNameChar(At(end))) {
      ++end;
    }
    // The stem of `step$l` is only part of a name.
    const bool reserved =
        std::ranges::count(kKeywords, text_.substr(at_, end - at_)) != 0 &&
        At(end) != '$';
    Emit(reserved ? Kind::kKeyword : Kind::kName, end);
    return CheckNameLength(tokens_.back().text.size(), Where(tokens_.back()));
  }

  // A string goes on past a line end only inside braces, as a long set does.
  absl::Status String() {
    int braces = 0;
    for (size_t end = at_ + 1; end < text_.size(); ++end) {
      const char c = text_[end];
      if (c == '"') {
        Emit(Kind::kString, end + 1);
        return absl::OkStatus();
      }
      // Strings hold sets and layouts, which are ASCII too.
      if (static_cast<unsigned char>(c) > 0x7F &&
          !FixForLookalike(FirstCharacter(text_.substr(end))).empty()) {
        return StrayCharacter(source_, static_cast<int>(end));
      }
      if (c == '\n' && braces <= 0) {
        break;
      }
      braces += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
      end += c == '\\' ? 1 : 0;
    }
    const int begin = static_cast<int>(at_);
    return ErrorAt({source_, begin, begin + 1}, "this string is never closed");
  }

  absl::Status Symbol() {
    const char c = text_[at_];
    if (std::ranges::count(kPairs, text_.substr(at_, 2)) != 0) {
      Emit(Kind::kSymbol, at_ + 2);
      return absl::OkStatus();
    }
    if (kSingles.find(c) == std::string_view::npos) {
      return StrayCharacter(source_, static_cast<int>(at_));
    }
    Emit(Kind::kSymbol, at_ + 1);
    if (kOpeners.find(c) != std::string_view::npos) {
      open_.push_back(tokens_.size() - 1);
    } else if (const size_t pair = kClosers.find(c);
               pair != std::string_view::npos) {
      return Close(kOpeners.substr(pair, 1));
    }
    return absl::OkStatus();
  }

  absl::Status Close(std::string_view opener) {
    const Token& closer = tokens_.back();
    if (!open_.empty() && tokens_[open_.back()].Is(opener)) {
      open_.pop_back();
      return absl::OkStatus();
    }
    if (open_.empty() || tokens_[open_.back()].Is("{")) {
      return ErrorAt(Where(closer), absl::StrCat("this `", closer.text,
                                                 "` has no `", opener, "`"));
    }
    return NeverClosed()
        .Note(Where(closer), absl::StrCat("`", closer.text, "` comes first"))
        .status();
  }

  Diagnostic NeverClosed() const {
    const Token& opener = tokens_[open_.back()];
    return {Where(opener),
            absl::StrCat("this `", opener.text, "` is never closed")};
  }

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  size_t at_ = 0;
  std::vector<Token> tokens_;
  std::vector<size_t> open_;  // The brackets not yet closed, in `tokens_`.
};

}  // namespace

absl::StatusOr<std::vector<Token>> Lex(
    const std::shared_ptr<const Source>& source) {
  if (source->text.size() > kMaxSourceBytes) {
    return ErrorAt({source, 0, 0},
                   absl::StrCat("this file is larger than the limit of ",
                                kMaxSourceBytes >> 20, " MiB"));
  }
  HEDDLE_RETURN_IF_ERROR(CheckEncoding(source));
  return Lexer(source).Run();
}

absl::Status CheckNameLength(size_t length, const Location& location) {
  if (length <= kMaxNameLength) {
    return absl::OkStatus();
  }
  return ErrorAt(location,
                 absl::StrCat("this name is longer than the limit of ",
                              kMaxNameLength, " characters"));
}

absl::Status CheckSpelling(const Name& name) {
  const std::string& text = name.text;
  HEDDLE_RETURN_IF_ERROR(CheckNameLength(text.size(), name.location));
  if (text.empty() || absl::ascii_isdigit(text[0]) ||
      !std::ranges::all_of(text, IsNameChar)) {
    return Diagnostic(name.location, absl::StrCat("\"", absl::CHexEscape(text),
                                                  "\" is no name"))
        .Help("a name has ASCII letters, digits and `_`, and no digit first")
        .status();
  }
  if (std::ranges::count(kKeywords, text) != 0) {
    return ErrorAt(
        name.location,
        absl::StrCat("`", text, "` is a reserved word: choose another name"));
  }
  return absl::OkStatus();
}

}  // namespace heddle::frontend
