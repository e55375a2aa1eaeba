// The grammar of expressions. Each function fills in its last argument, which
// keeps the frames of the recursion small.

#ifndef HEDDLE_FRONTEND_EXPRESSION_PARSER_H_
#define HEDDLE_FRONTEND_EXPRESSION_PARSER_H_

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "heddle/frontend/syntax.h"
#include "heddle/frontend/token_reader.h"

namespace heddle::frontend {

absl::Status ParseExpression(TokenReader& in, syntax::Expression& out);
// Expressions and commas, up to and including `closer`.
absl::Status ParseExpressions(TokenReader& in, std::string_view closer,
                              std::vector<syntax::Expression>& out);
// `what` is as for TokenReader::ExpectName.
absl::Status ParseIdentifier(TokenReader& in, std::string_view what,
                             syntax::Identifier& out);
absl::Status ParseIndexRange(TokenReader& in, syntax::IndexRange& out);
absl::Status ParseLoopHead(TokenReader& in, syntax::LoopHead& out);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_EXPRESSION_PARSER_H_
