// The words of the loop IR's text, and a cursor over them.

#ifndef HEDDLE_IR_TEXT_TOKEN_READER_H_
#define HEDDLE_IR_TEXT_TOKEN_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle::text {

struct Token {
  enum class Kind : uint8_t {
    kWord,
    kQuotedName,
    kShared,  // "$1"
    kInteger,
    kFloat,
    kString,
    kSymbol,
    kLineEnd,  // A semicolon, or a line break outside brackets.
    kEnd,
    kFault,  // What cannot be read. Nothing follows it.
  };

  Kind kind = Kind::kEnd;
  std::string_view text;
};

struct VariableName {
  std::string spelling;  // With its suffix, and quoted only if it must be.
  std::string label;
  Location location;
};

// The first token that is neither a comment nor the end of a line.
Token FirstToken(std::string_view text);

// "f32x8" has lanes, and "f32" has 0.
struct TypeName {
  static std::optional<TypeName> Parse(std::string_view word);

  Scalar scalar;
  int64_t lanes = 0;
};

// A function that fails says what was expected, where, and what stands there.
class TokenReader {
 public:
  explicit TokenReader(std::shared_ptr<const Source> source);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  size_t position() const { return position_; }
  void Seek(size_t position) { position_ = position; }

  // These are for words and symbols.
  bool Is(std::string_view text, size_t ahead = 0) const;
  bool Accept(std::string_view text);
  // Takes one of `words`, and gives its index.
  std::optional<int> AcceptOneOf(std::span<const std::string_view> words);
  absl::Status Expect(std::string_view text);
  void SkipLineEnds();

  absl::StatusOr<uint64_t> ReadUnsigned();
  absl::StatusOr<int64_t> ReadInteger(int64_t least, int64_t most);
  absl::StatusOr<std::string> ReadString();
  absl::StatusOr<VariableName> ReadName();
  absl::StatusOr<Type> ReadType();
  // Items with commas between them, and then `closer`.
  absl::Status ReadList(std::string_view closer,
                        absl::FunctionRef<absl::Status()> read_item);

  // Of the next token.
  Location Here() const;
  // From the token at `start` to the last one taken.
  Location Since(size_t start) const;
  absl::Status Unexpected(std::string_view wanted) const;

 private:
  Location Locate(const Token& first, const Token& last) const;
  absl::StatusOr<std::string> Unescape(std::string_view text) const;

  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_TOKEN_READER_H_
