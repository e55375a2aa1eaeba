#include "heddle/frontend/format.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "heddle/frontend/lexer.h"
#include "heddle/frontend/parser.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace {

using frontend::Token;
using Kind = Token::Kind;

constexpr size_t kIndent = 2;
// Lines align under a bracket only this far to the right.
constexpr size_t kLastColumn = 200;

bool Opens(const Token& token) { return token.Is("(") || token.Is("["); }
bool Closes(const Token& token) { return token.Is(")") || token.Is("]"); }

// Whether an operator after it has two operands.
bool EndsValue(const Token& token) {
  return token.kind == Kind::kName || token.kind == Kind::kNumber ||
         token.kind == Kind::kString || Closes(token) || token.Is("true") ||
         token.Is("false");
}

class Formatter {
 public:
  Formatter(std::string_view text, std::span<const Token> tokens)
      : text_(text), tokens_(tokens) {}

  std::string Run() && {
    size_t at = text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (const Token& token : tokens_) {
      if (token.kind == Kind::kLineEnd) {
        starts_statement_ = true;
      } else if (token.kind != Kind::kFileEnd) {
        Put(token, Gap(text_.substr(at, token.begin - at), token));
        at = token.end();
      }
    }
    starts_statement_ = true;
    Gap(text_.substr(at), tokens_.back());
    return out_.empty() ? out_ : out_ + '\n';
  }

 private:
  struct Bracket {
    bool is_block = false;
    size_t outside = 0;  // The indent of the statement or line that opens it.
    size_t inside = 0;
    bool is_splice = false;
  };

  // At most kLastColumn, so that a long line is not searched for each bracket.
  size_t Column() const {
    const std::string_view tail = std::string_view(out_).substr(
        out_.size() - std::min(out_.size(), kLastColumn));
    return tail.size() - (tail.rfind('\n') + 1);
  }
  bool InBlock() const { return open_.empty() || open_.back().is_block; }

  size_t IndentOf(const Token& token) const {
    if (Closes(token) || token.Is("}")) {
      return open_.back().outside;
    }
    const size_t inside = open_.empty() ? 0 : open_.back().inside;
    const bool continues =
        InBlock() && !starts_statement_ && !token.Is("{") && !token.Is("else");
    return inside + (continues ? kIndent : 0);
  }

  // At most one blank line, and none at the start of a bracket.
  void Break(int breaks, size_t indent) {
    if (last_ != nullptr && is_after_token_ && Opens(*last_)) {
      open_.back().inside = indent = open_.back().outside + 2 * kIndent;
    }
    const bool follows_opener =
        is_after_token_ && (Opens(*last_) || last_->Is("{"));
    if (!out_.empty()) {
      out_.append(breaks > 1 && !follows_opener ? 2 : 1, '\n');
    }
    out_.append(line_indent_ = indent, ' ');
  }

  // Writes the comments in `gap`, and returns the line breaks after the last.
  int Gap(std::string_view gap, const Token& next) {
    int breaks = 0;
    for (size_t i = 0; i < gap.size(); ++i) {
      if (gap[i] == '#') {
        const size_t end = std::min(gap.find_first_of("\r\n", i), gap.size());
        if (breaks == 0 && !out_.empty()) {
          out_ += "  ";
        } else {
          const bool ends = Closes(next) || next.Is("}");
          Break(breaks, ends ? open_.back().inside : IndentOf(next));
          is_after_token_ = false;
        }
        out_ += absl::StripTrailingAsciiWhitespace(gap.substr(i, end - i));
        i = end - 1;
        breaks = 0;
      } else if (gap[i] == '\n' ||
                 (gap[i] == '\r' && gap.substr(i, 2) != "\r\n")) {
        ++breaks;
      }
    }
    return breaks;
  }

  bool IsSpaced(const Token& token) const {
    const Token& last = *last_;
    const bool were_apart = last.end() != token.begin;
    // Here a space may change the meaning: `g$l`, `g$(l)x`, `g.0`, `1. ..2` and
    // `min=`.
    if (token.Is("$") || last.Is("$") ||
        (is_after_splice_ && token.kind == Kind::kName) ||
        (last.kind == Kind::kName && token.kind == Kind::kNumber) ||
        (token.Is("..") && last.text.ends_with('.')) ||
        (last.text.ends_with('.') && token.text.starts_with('.')) ||
        (token.Is("=") && (last.text == "min" || last.text == "max"))) {
      return were_apart;
    }
    if (Closes(token) || token.Is(",") || token.Is(";") || token.Is(":") ||
        token.Is(".") || token.Is("..") || Opens(last) || last.Is(".") ||
        last.Is("..") || is_after_prefix_ || (last.Is("{") && token.Is("}"))) {
      return false;
    }
    if (Opens(token)) {
      return !EndsValue(last) && !is_after_member_;
    }
    // An option, as in `tail=guard`.
    return InBlock() || !(token.Is("=") || last.Is("="));
  }

  void Put(const Token& token, int breaks) {
    const bool closes = Closes(token) || token.Is("}");
    if (breaks > 0 || last_ == nullptr) {
      Break(closes ? 1 : breaks, IndentOf(token));
      if (closes) {
        out_.resize(out_.size() - line_indent_);
        out_.append(line_indent_ = IndentOf(token), ' ');
      }
    } else if (IsSpaced(token)) {
      out_ += ' ';
    }
    out_ += token.text;
    is_after_splice_ = closes && open_.back().is_splice;
    if (closes) {
      open_.pop_back();
    } else if (token.Is("{")) {
      const size_t outside = open_.empty() ? 0 : open_.back().inside;
      open_.push_back({true, outside, outside + kIndent});
    } else if (Opens(token)) {
      open_.push_back(
          {false, line_indent_, Column(), last_ != nullptr && last_->Is("$")});
    }
    const bool is_sign = token.Is("-") || token.Is("+") || token.Is("~");
    is_after_prefix_ = is_sign && (last_ == nullptr || !EndsValue(*last_));
    is_after_member_ = last_ != nullptr && last_->Is(".");
    is_after_token_ = true;
    starts_statement_ = token.Is("{") || token.Is(";");
    last_ = &token;
  }

  std::string_view text_;
  std::span<const Token> tokens_;
  std::string out_;
  std::vector<Bracket> open_;
  const Token* last_ = nullptr;
  size_t line_indent_ = 0;
  bool starts_statement_ = true;
  bool is_after_token_ = false;  // And not after a line of comment.
  bool is_after_prefix_ = false;
  bool is_after_member_ = false;
  bool is_after_splice_ = false;
};

std::vector<std::string_view> Spellings(std::span<const Token> tokens) {
  std::vector<std::string_view> spellings;
  for (const Token& token : tokens) {
    const bool is_end =
        token.kind == Kind::kLineEnd || token.kind == Kind::kFileEnd;
    if (!is_end || (!spellings.empty() && !spellings.back().empty())) {
      spellings.push_back(is_end ? "" : token.text);
    }
  }
  return spellings;
}

}  // namespace

absl::StatusOr<std::string> Format(Source source) {
  HEDDLE_RETURN_IF_ERROR(frontend::ParseFile(source).status());
  const auto before = std::make_shared<const Source>(std::move(source));
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Token> tokens,
                          frontend::Lex(before));
  const auto after = std::make_shared<const Source>(
      Source{before->path, Formatter(before->text, tokens).Run()});
  const absl::StatusOr<std::vector<Token>> again = frontend::Lex(after);
  if (!again.ok() || Spellings(*again) != Spellings(tokens) ||
      !frontend::ParseFile(*after).ok()) {
    return absl::InternalError("formatting would change " + before->path);
  }
  return after->text;
}

}  // namespace heddle
