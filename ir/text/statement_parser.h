// Reads a function's body, and the clauses that its header shares with it.

#ifndef HEDDLE_IR_TEXT_STATEMENT_PARSER_H_
#define HEDDLE_IR_TEXT_STATEMENT_PARSER_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/text/buffer_parser.h"
#include "heddle/ir/text/expr_parser.h"
#include "heddle/ir/text/scope.h"
#include "heddle/ir/text/token_reader.h"

namespace heddle::text {

class StatementParser {
 public:
  StatementParser(TokenReader& tokens, Scope& scope, ExprParser& exprs,
                  Context& context)
      : tokens_(tokens),
        scope_(scope),
        exprs_(exprs),
        buffers_(tokens, exprs, context),
        context_(context) {}

  // Through the function's closing brace. What the outermost block binds stays
  // in scope.
  absl::StatusOr<Block> ReadBody();
  // Of each statement, in the order of ForEachStmt.
  const std::vector<Location>& locations() const { return locations_; }

  // Makes a variable and brings it into scope. Its range is `inferred`, unless
  // "within 0..8" comes next.
  absl::StatusOr<Expr> NewVariable(const VariableName& name, Type type,
                                   ValueRange inferred);
  // `at "blur.hd":3:5`, or nowhere if that does not come next.
  absl::StatusOr<Location> ReadOrigin();
  absl::Status ExpectLineEnd();

 private:
  // A name that a statement binds.
  struct Binder {
    VariableName name;
    bool is_same = false;
  };

  // A block that has begun. They are kept here and not on the call stack, as
  // they may be nested deeply.
  struct OpenBlock {
    Block* block;
    size_t outer_scope;
    If* branch = nullptr;   // Set if an `else` may follow.
    bool has_brace = true;  // The one round an `else if` has none.
  };

  absl::Status ReadStatement(Block& block);
  absl::Status Open(const OpenBlock& block);
  absl::Status Close();

  absl::StatusOr<Binder> ReadBinder();
  absl::StatusOr<Expr> Bind(const Binder& binder, Type type,
                            ValueRange inferred);
  absl::StatusOr<Int128> ReadBound();

  absl::Status Read(Let& let);
  absl::Status Read(Store& store);
  absl::Status Read(For& loop);
  absl::Status Read(If& branch);
  absl::Status Read(Allocate& allocate);
  absl::Status Read(Free& free);
  absl::Status Read(Assert& check);
  absl::Status Read(Prefetch& prefetch);
  absl::Status Read(Barrier&) { return tokens_.Unexpected("a statement"); }

  TokenReader& tokens_;
  Scope& scope_;
  ExprParser& exprs_;
  BufferParser buffers_;
  Context& context_;
  std::vector<OpenBlock> open_;
  std::vector<Location> locations_;
};

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_STATEMENT_PARSER_H_
