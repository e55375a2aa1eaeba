// Splits PTX text into tokens.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_LEXER_H_
#define HEDDLE_BACKENDS_CUDA_SIM_LEXER_H_

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace heddle::cuda::sim {

// A token is a name or an opcode with its dots, a directive, a number, a
// quoted string, or one other character. It is empty at the end.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { Next(); }

  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }
  static bool StartsName(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' ||
           c == '%';
  }

  std::string_view token() const { return token_; }
  int line() const { return line_; }

  // Returns the token, and moves past it.
  std::string_view Next() {
    const std::string_view last = token_;
    SkipBlanks();
    const size_t start = at_;
    at_ = std::min(EndOfToken(), text_.size());
    token_ = text_.substr(start, at_ - start);
    return last;
  }

  void SkipLine() {
    SkipTo("\n");
    Next();
  }

  void Stop() {
    at_ = text_.size();
    token_ = {};
  }

 private:
  char At(size_t i) const { return i < text_.size() ? text_[i] : '\0'; }

  void SkipTo(std::string_view end) {
    at_ = std::min(text_.find(end, at_), text_.size());
  }

  void SkipBlanks() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\0') {
        line_ += c == '\n';
        ++at_;
      } else if (c == '/' && At(at_ + 1) == '/') {
        SkipTo("\n");
      } else if (c == '/' && At(at_ + 1) == '*') {
        for (at_ += 2; at_ < text_.size(); ++at_) {
          line_ += text_[at_] == '\n';
          if (text_[at_] == '*' && At(at_ + 1) == '/') {
            at_ += 2;
            break;
          }
        }
      } else {
        break;
      }
    }
  }

  size_t EndOfToken() const {
    const char first = At(at_);
    size_t end = at_ + 1;
    if (first == '"') {
      return std::min(text_.find('"', end), text_.size()) + 1;
    }
    if (first != '.' && !IsDigit(first) && !StartsName(first)) {
      return end;
    }
    // A sign belongs to the exponent of a decimal fraction.
    bool has_point = false;
    for (;; ++end) {
      const char c = At(end);
      if (c == ':' && At(end + 1) == ':') {
        ++end;
      } else if (c == '.' && first != '.') {
        has_point = IsDigit(first);
      } else if (!StartsName(c) && !IsDigit(c) &&
                 !(has_point && (c == '-' || c == '+') &&
                   (At(end - 1) | 32) == 'e')) {
        return end;
      }
    }
  }

  std::string_view text_;
  std::string_view token_;
  size_t at_ = 0;
  int line_ = 1;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_LEXER_H_
