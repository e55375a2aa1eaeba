// Reads CuTe's notation: `(4,(2,2)):(2,(1,8))`, with or without the underscore
// that CuTe prints before a compile-time number, as in `_128`.

#ifndef HEDDLE_IR_LAYOUT_NOTATION_H_
#define HEDDLE_IR_LAYOUT_NOTATION_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// The limits of a text.
inline constexpr size_t kMostTextBytes = 16 << 10;
inline constexpr int kMostTextDepth = 100;

// `shape:stride`, and nothing else. expression.h reads the rest.
absl::StatusOr<Layout> ParseLayout(std::string_view text);

// The tokens of the notation. White space may stand between any two.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { SkipSpace(); }

  size_t position() const { return position_; }  // Of the next token.
  size_t taken_end() const { return taken_end_; }
  bool AtEnd() const { return position_ == text_.size(); }
  bool At(char punctuation) const { return Peek(0) == punctuation; }
  bool AtNumber() const;
  // The next word of letters, digits, `_` and `.` that starts with a letter.
  std::string_view PeekName() const;

  void Skip(size_t bytes);
  bool Take(char punctuation);
  absl::StatusOr<int64_t> TakeNumber();

  // "expected `wanted`, not ...". What it quotes is printable ASCII.
  absl::Status Expected(std::string_view wanted) const;
  // Refuses a text or a nesting that is past the limits.
  absl::Status CheckLimits(int depth) const;

 private:
  char Peek(size_t ahead) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  void SkipSpace();

  std::string_view text_;
  size_t position_ = 0;
  size_t taken_end_ = 0;
};

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_NOTATION_H_
