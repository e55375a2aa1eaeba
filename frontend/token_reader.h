// A place in a list of tokens, and the errors for finding the wrong one there.

#ifndef HEDDLE_FRONTEND_TOKEN_READER_H_
#define HEDDLE_FRONTEND_TOKEN_READER_H_

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/lexer.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

class TokenReader {
 public:
  TokenReader(std::shared_ptr<const Source> source, std::vector<Token> tokens)
      : source_(std::move(source)), tokens_(std::move(tokens)) {}

  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  // Takes that keyword or symbol if it is next.
  bool Accept(std::string_view spelling);
  // `purpose` completes "expected `=`", as in "after the name".
  absl::Status Expect(std::string_view spelling, std::string_view purpose);
  // `what` completes "expected", as in "the kernel's name".
  absl::StatusOr<Name> ExpectName(std::string_view what);
  // Reads items and commas up to and including `closer`.
  absl::Status List(std::string_view closer,
                    absl::FunctionRef<absl::Status()> item);
  // Calls `read` one level deeper, unless that passes kMaxNesting.
  absl::Status Nested(absl::FunctionRef<absl::Status()> read);

  // Whether the next token touches the last one.
  bool Adjacent() const;
  Location Where(const Token& token) const;
  // From that offset to the end of the last token taken.
  Location Since(int begin) const;
  // "expected `what`, found ...", at the next token.
  Diagnostic Expected(std::string_view what) const;

 private:
  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_TOKEN_READER_H_
