// Walks and rewrites of expression graphs. Each meets a node once.

#ifndef HEDDLE_IR_TRAVERSE_H_
#define HEDDLE_IR_TRAVERSE_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"

namespace heddle {

template <typename T>
using ExprMap = absl::flat_hash_map<Expr, T>;

// Calls `visit` on each node, users first, left to right. It returns whether to
// go on into that node's operands.
void Walk(Expr root, absl::FunctionRef<bool(Expr)> visit);

// `e` over the results of `f` on its operands.
Expr MapOperands(Expr e, absl::FunctionRef<Expr(Expr)> f);

// Rewrites from the top. `replace` returns a node's replacement, or no
// expression to have its operands rewritten instead. Share `memo` between calls
// that rewrite alike.
Expr Rewrite(Expr root, absl::FunctionRef<Expr(Expr)> replace);
Expr Rewrite(Expr root, absl::FunctionRef<Expr(Expr)> replace,
             ExprMap<Expr>& memo);

// Replaces variables, all at once.
Expr Substitute(Expr root, const ExprMap<Expr>& values);
Expr Substitute(Expr root, Expr var, Expr value);

bool Uses(Expr root, Expr var);

// The variables in `root`, in the order met, but for those its reductions bind.
std::vector<Expr> FreeVars(Expr root);

// The operands of a nest of `op`, left to right: the conjuncts, for Op::kAnd.
std::vector<Expr> Flatten(Op op, Expr root);

}  // namespace heddle

#endif  // HEDDLE_IR_TRAVERSE_H_
