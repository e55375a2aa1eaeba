#include "heddle/ir/text/token_reader.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/ir/character.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::text {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestQuote = 40;

// The end of the run of `set` that starts at `from`.
size_t Skip(std::string_view text, size_t from, std::string_view set) {
  return std::min(text.find_first_not_of(set, from), text.size());
}

Token NumberAt(std::string_view text) {
  Kind kind = Kind::kInteger;
  size_t end = Skip(text, 0, kDigits);
  const auto rest = [&] { return text.substr(end); };
  if (text.starts_with("0x")) {
    end = Skip(text, 2, "0123456789abcdefABCDEF");
  } else {
    if (rest().starts_with('.') && !rest().starts_with("..")) {
      kind = Kind::kFloat;
      end = Skip(text, end + 1, kDigits);
    }
    if (rest().starts_with('e') || rest().starts_with('E')) {
      const size_t digits = std::min(Skip(text, end + 1, "+-"), end + 2);
      if (Skip(text, digits, kDigits) > digits) {
        kind = Kind::kFloat;
        end = Skip(text, digits, kDigits);
      }
    }
  }
  const size_t stray = syntax::WordLength(rest());
  return {stray > 0 ? Kind::kFault : kind, text.substr(0, end + stray)};
}

// A string, or a quoted name with its suffix.
Token QuotedAt(std::string_view text) {
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"' && text[0] == '"') {
      return {Kind::kString, text.substr(0, i + 1)};
    } else if (text[i] == text[0]) {
      const size_t end = Skip(text, i + 2, kDigits);
      const bool has_suffix = end > i + 2 && text[i + 1] == '.';
      return {Kind::kQuotedName, text.substr(0, has_suffix ? end : i + 1)};
    }
  }
  return {Kind::kFault, text.substr(0, 1)};
}

Token TokenAt(std::string_view text) {
  if (text.empty()) {
    return {Kind::kEnd, text};
  }
  const char first = text[0];
  if (const size_t length = syntax::WordLength(text); length > 0) {
    return {Kind::kWord, text.substr(0, length)};
  }
  if (absl::ascii_isdigit(first)) {
    return NumberAt(text);
  }
  if (first == '"' || first == '`') {
    return QuotedAt(text);
  }
  if (const size_t end = Skip(text, 1, kDigits); first == '$' && end > 1) {
    return {Kind::kShared, text.substr(0, end)};
  }
  if (first == '\n' || first == '\r' || first == ';') {
    return {Kind::kLineEnd, text.substr(0, 1)};
  }
  for (const std::string_view pair : {"..", "==", "!=", "<=", ">=", "<<", ">>",
                                      "//", "**", "+=", "*=", "+:"}) {
    if (text.starts_with(pair)) {
      return {Kind::kSymbol, text.substr(0, 2)};
    }
  }
  const bool is_symbol = std::string_view("()[]{},:=<>+-*/%&|^~").find(first) !=
                         std::string_view::npos;
  return {is_symbol ? Kind::kSymbol : Kind::kFault,
          text.substr(0, std::max(FirstCharacter(text).bytes, 1))};
}

// Takes the next token off `text`.
Token Take(std::string_view& text) {
  text.remove_prefix(Skip(text, 0, " \t\f"));
  if (text.starts_with('#')) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  const Token token = TokenAt(text);
  text.remove_prefix(token.text.size());
  return token;
}

std::string Fault(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == '"' || first == '`') {
    return "this quote is not closed on its line";
  }
  if (absl::ascii_isdigit(first)) {
    return "this is not a number";
  }
  if (absl::ascii_isgraph(first)) {
    return absl::StrCat("stray `", text, "`");
  }
  if (const std::string_view fix = FixForLookalike(FirstCharacter(text));
      !fix.empty()) {
    return absl::StrCat("stray `", text, "`: ", fix);
  }
  return absl::StrCat("stray byte 0x", absl::Hex(first, absl::kZeroPad2),
                      ": outside quotes and comments, the loop IR is ASCII");
}

}  // namespace

Token FirstToken(std::string_view text) {
  absl::ConsumePrefix(&text, kByteOrderMark);
  Token token = Take(text);
  while (token.kind == Kind::kLineEnd) {
    token = Take(text);
  }
  return token;
}

std::optional<TypeName> TypeName::Parse(std::string_view word) {
  if (word == "handle" || word == "pointer") {
    return TypeName{word == "handle" ? Scalar::kHandle : Scalar::kPointer};
  }
  const size_t x = word.find('x');
  const std::optional<Scalar> scalar = ParseScalar(word.substr(0, x));
  int64_t lanes = 0;
  if (!scalar ||
      (x != std::string_view::npos &&
       (!absl::SimpleAtoi(word.substr(x + 1), &lanes) || lanes == 0))) {
    return std::nullopt;
  }
  return TypeName{*scalar, lanes};
}

TokenReader::TokenReader(std::shared_ptr<const Source> source)
    : source_(std::move(source)) {
  std::string_view text = source_->text;
  absl::ConsumePrefix(&text, kByteOrderMark);
  int brackets = 0;
  while (tokens_.empty() || tokens_.back().kind < Kind::kEnd) {
    const Token token = Take(text);
    if (token.text == "(" || token.text == "[") {
      ++brackets;
    } else if (token.text == ")" || token.text == "]") {
      --brackets;
    }
    if (token.kind != Kind::kLineEnd || brackets <= 0) {
      tokens_.push_back(token);
    }
  }
}

const Token& TokenReader::Peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenReader::Next() {
  const Token& token = Peek();
  position_ += token.kind < Kind::kEnd ? 1 : 0;
  return token;
}

bool TokenReader::Is(std::string_view text, size_t ahead) const {
  return Peek(ahead).text == text;
}

bool TokenReader::Accept(std::string_view text) {
  const bool found = Is(text);
  position_ += found ? 1 : 0;
  return found;
}

std::optional<int> TokenReader::AcceptOneOf(
    std::span<const std::string_view> words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (Accept(words[i])) {
      return static_cast<int>(i);
    }
  }
  return std::nullopt;
}

absl::Status TokenReader::Expect(std::string_view text) {
  return Accept(text) ? absl::OkStatus()
                      : Unexpected(absl::StrCat("`", text, "`"));
}

void TokenReader::SkipLineEnds() {
  while (Peek().kind == Kind::kLineEnd) {
    Next();
  }
}

absl::StatusOr<uint64_t> TokenReader::ReadUnsigned() {
  if (Peek().kind != Kind::kInteger) {
    return Unexpected("a whole number");
  }
  std::string_view digits = Peek().text;
  const int base = absl::ConsumePrefix(&digits, "0x") ? 16 : 10;
  uint64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, base).ec !=
      std::errc()) {
    return ErrorAt(Here(), "this is no number of at most 64 bits");
  }
  Next();
  return value;
}

absl::StatusOr<int64_t> TokenReader::ReadInteger(int64_t least, int64_t most) {
  const size_t start = position_;
  const bool negative = Accept("-");
  HEDDLE_ASSIGN_OR_RETURN(const Int128 magnitude, ReadUnsigned());
  const Int128 value = negative ? -magnitude : magnitude;
  if (value < least || value > most) {
    return ErrorAt(Since(start),
                   absl::StrCat("this must be from ", least, " to ", most));
  }
  return static_cast<int64_t>(value);
}

absl::StatusOr<std::string> TokenReader::Unescape(std::string_view text) const {
  std::string plain;
  if (!absl::CUnescape(text, &plain)) {
    return ErrorAt(Here(), "a backslash here starts no valid escape");
  }
  return plain;
}

absl::StatusOr<std::string> TokenReader::ReadString() {
  const Token& token = Peek();
  if (token.kind != Kind::kString) {
    return Unexpected("a string in double quotes");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      std::string text, Unescape(token.text.substr(1, token.text.size() - 2)));
  Next();
  return text;
}

absl::StatusOr<VariableName> TokenReader::ReadName() {
  const Token& token = Peek();
  const std::string_view stem = syntax::WithoutSuffix(token.text);
  VariableName name = {.label = std::string(stem), .location = Here()};
  if (token.kind == Kind::kQuotedName) {
    HEDDLE_ASSIGN_OR_RETURN(name.label,
                            Unescape(stem.substr(1, stem.size() - 2)));
  } else if (token.kind != Kind::kWord || syntax::IsReserved(token.text)) {
    return Unexpected("a name");
  }
  name.spelling = absl::StrCat(syntax::SpellName(name.label),
                               token.text.substr(stem.size()));
  Next();
  return name;
}

absl::StatusOr<Type> TokenReader::ReadType() {
  const std::optional<TypeName> name = TypeName::Parse(Peek().text);
  if (!name) {
    if (Peek().kind != Kind::kWord) {
      return Unexpected("a type");
    }
    std::vector<std::string> known;
    for (int i = 0; i <= static_cast<int>(Scalar::kPointer); ++i) {
      known.push_back(Type(static_cast<Scalar>(i)).ToString());
    }
    return Diagnostic(Here(), absl::StrCat("unknown type `", Peek().text, "`"))
        .Suggest(Peek().text, known)
        .status();
  }
  const absl::StatusOr<Type> type =
      CheckedType(name->scalar, std::max<int64_t>(name->lanes, 1));
  if (!type.ok()) {
    return ErrorAt(Here(), type.status().message());
  }
  Next();
  return *type;
}

absl::Status TokenReader::ReadList(
    std::string_view closer, absl::FunctionRef<absl::Status()> read_item) {
  while (!Accept(closer)) {
    HEDDLE_RETURN_IF_ERROR(read_item());
    if (!Accept(",") && !Is(closer)) {
      return Unexpected(absl::StrCat("`,` or `", closer, "`"));
    }
  }
  return absl::OkStatus();
}

Location TokenReader::Locate(const Token& first, const Token& last) const {
  const std::string_view text = source_->text;
  return {source_, static_cast<int>(first.text.begin() - text.begin()),
          static_cast<int>(last.text.end() - text.begin())};
}

Location TokenReader::Here() const { return Locate(Peek(), Peek()); }

Location TokenReader::Since(size_t start) const {
  return Locate(tokens_[start], tokens_[std::max(position_, start + 1) - 1]);
}

absl::Status TokenReader::Unexpected(std::string_view wanted) const {
  const Token& token = Peek();
  if (token.kind == Kind::kFault) {
    return ErrorAt(Here(), Fault(token.text));
  }
  if (token.kind == Kind::kEnd) {
    return Diagnostic(Here(),
                      absl::StrCat("expected ", wanted, ", but the file ends"))
        .Help("it may have been cut short")
        .status();
  }
  return ErrorAt(
      Here(),
      absl::StrCat(
          "expected ", wanted, ", not ",
          token.kind == Kind::kLineEnd
              ? "the end of the statement"
              : "`" + absl::CEscape(token.text.substr(0, kLongestQuote)) +
                    "`"));
}

}  // namespace heddle::text
