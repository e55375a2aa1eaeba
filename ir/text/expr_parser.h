// Reads the loop IR's expressions.

#ifndef HEDDLE_IR_TEXT_EXPR_PARSER_H_
#define HEDDLE_IR_TEXT_EXPR_PARSER_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/text/scope.h"
#include "heddle/ir/text/term.h"
#include "heddle/ir/text/token_reader.h"

namespace heddle::text {

// "a[i, j if mask]".
struct Access {
  Expr symbol;
  Scalar element = Scalar::kF32;
  std::vector<Expr> indices;
  Expr mask;  // All true, if none is written.
};

class ExprParser {
 public:
  ExprParser(TokenReader& tokens, const Scope& scope, Context& context)
      : tokens_(tokens), scope_(scope), context_(context) {}

  // Numbers take the element type `scalar`, unless they have another from
  // inside the expression.
  absl::StatusOr<Expr> Read(std::optional<Scalar> scalar = {});
  // The same, and fails unless the result is a scalar of that type.
  absl::StatusOr<Expr> ReadScalar(Scalar scalar);
  // Such scalars, and then `closer`.
  absl::StatusOr<std::vector<Expr>> ReadScalars(Scalar scalar,
                                                std::string_view closer);
  absl::StatusOr<Access> ReadAccess();
  // "$1 = a + b".
  absl::Status ReadDefinition();

 private:
  // Takes no operator that binds less tightly than `precedence`.
  absl::StatusOr<Term> ReadTerm(int precedence);
  absl::StatusOr<Term> ReadOperators(int precedence);
  absl::StatusOr<Term> ReadOperand(int precedence);
  absl::StatusOr<Term> ReadAtom();
  absl::StatusOr<Term> ReadNumber();
  absl::StatusOr<Term> ReadCall();
  absl::StatusOr<Term> ReadConversion(const TypeName& type);
  // The brackets after a symbol that began at `start`.
  absl::StatusOr<Access> ReadIndices(const Term& symbol, size_t start);

  TokenReader& tokens_;
  const Scope& scope_;
  Context& context_;
  absl::flat_hash_map<std::string_view, Expr> shared_;
  int nesting_ = 0;
};

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_EXPR_PARSER_H_
