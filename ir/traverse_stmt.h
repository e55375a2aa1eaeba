// Walks and rewrites of the loop IR's statements.

#ifndef HEDDLE_IR_TRAVERSE_STMT_H_
#define HEDDLE_IR_TRAVERSE_STMT_H_

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

// The expressions that `stmt` itself evaluates, and the buffer or pointer that
// it accesses or frees. Not what it binds, and not those of its blocks.
void ForEachExpr(Stmt& stmt, absl::FunctionRef<void(Expr&)> visit);
void ForEachExpr(const Stmt& stmt, absl::FunctionRef<void(Expr)> visit);

// The blocks directly inside `stmt`.
void ForEachBlock(Stmt& stmt, absl::FunctionRef<void(Block&)> visit);
void ForEachBlock(const Stmt& stmt,
                  absl::FunctionRef<void(const Block&)> visit);

// Every statement at any depth, in written order, each before those inside it.
void ForEachStmt(Block& block, absl::FunctionRef<void(Stmt&)> visit);
void ForEachStmt(const Block& block,
                 absl::FunctionRef<void(const Stmt&)> visit);

// Replaces each expression of each statement by what `f` makes of it.
void MapExprs(Block& block, absl::FunctionRef<Expr(Expr)> f);

// The variable, buffer or pointer that the statement itself binds, if any.
Expr BoundBy(const Stmt& stmt);

// What the statements use and do not bind, in the order met.
std::vector<Expr> FreeVars(std::span<const Stmt> statements);

// The same loop over other bounds, around another body.
For Rebuilt(const For& loop, Expr begin, Expr end, Block body);

void Append(Block tail, Block& out);

}  // namespace heddle

#endif  // HEDDLE_IR_TRAVERSE_STMT_H_
