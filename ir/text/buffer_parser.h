// Reads the description of a buffer, and supplies what may be left out of it.

#ifndef HEDDLE_IR_TEXT_BUFFER_PARSER_H_
#define HEDDLE_IR_TEXT_BUFFER_PARSER_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/text/expr_parser.h"
#include "heddle/ir/text/token_reader.h"

namespace heddle::text {

struct StorageType {
  Scalar symbol;  // kBuffer or kPointer.
  Scalar element;
};

class BufferParser {
 public:
  BufferParser(TokenReader& tokens, ExprParser& exprs, Context& context)
      : tokens_(tokens), exprs_(exprs), context_(context) {}

  // ": f32" or ": *f32".
  absl::StatusOr<StorageType> ReadType();
  // "[y - 1 +: 3 folded 4, W]". A pointer need have none.
  absl::StatusOr<std::vector<Dimension>> ReadShape(const StorageType& type);
  // "strides [W, 1]" and "swizzle(3, 4, 3)", if they are there. Returns whether
  // the strides were.
  absl::StatusOr<bool> ReadStorageMap(Buffer& buffer);

  // Gives `buffer` dense strides, and returns the factors of its size.
  absl::StatusOr<std::vector<Expr>> MakeRowMajor(Buffer& buffer);

 private:
  absl::Status ReadDimension(Dimension& dimension);
  absl::Status ReadModes(Dimension& dimension);
  // Whether a parenthesis opens a list of modes, and not an expression.
  bool AtModes() const;

  TokenReader& tokens_;
  ExprParser& exprs_;
  Context& context_;
};

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_BUFFER_PARSER_H_
