// Cuts source text into tokens, and decides which line ends end a statement.

#ifndef HEDDLE_FRONTEND_LEXER_H_
#define HEDDLE_FRONTEND_LEXER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

struct Token {
  enum class Kind : uint8_t {
    kName,
    kKeyword,
    kNumber,
    kString,  // With its quotes and escapes.
    kSymbol,
    kLineEnd,
    kFileEnd,
  };

  Kind kind = Kind::kFileEnd;
  // For a `(`: whether it directly holds a `:` or an `in`, as a reduction does.
  bool holds_loop_head = false;
  int begin = 0;
  std::string_view text;

  int end() const { return begin + static_cast<int>(text.size()); }
  // Whether this is that keyword or symbol.
  bool Is(std::string_view spelling) const {
    return (kind == Kind::kKeyword || kind == Kind::kSymbol) &&
           text == spelling;
  }
};

// The tokens point into `source`. Their brackets match, and the last is a
// kFileEnd.
absl::StatusOr<std::vector<Token>> Lex(
    const std::shared_ptr<const Source>& source);

absl::Status CheckNameLength(size_t length, const Location& location);

// Fails unless `name` would be read as one name. For those that were not.
absl::Status CheckSpelling(const Name& name);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_LEXER_H_
