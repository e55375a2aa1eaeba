// Visits to a kernel's statements, and to the accesses in them.

#ifndef HEDDLE_FRONTEND_STATEMENT_WALK_H_
#define HEDDLE_FRONTEND_STATEMENT_WALK_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle::frontend {

// `statement` and all inside it, in written order.
void ForEachStatement(const kernel::Statement& statement,
                      absl::FunctionRef<void(const kernel::Statement&)> visit);

// What `statement` itself evaluates, its targets included and its blocks not.
std::vector<Expr> OwnExprs(const kernel::Statement& statement);

// The nodes that are an `op`, which is Op::kRead or Op::kCall.
std::vector<Expr> Accesses(Op op, Expr root);
// The same, of `statement` and all inside it.
std::vector<Expr> Accesses(Op op, const kernel::Statement& statement);

inline const Location& AccessLocation(Expr access) {
  return access.context().site(AccessSite(access));
}

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_STATEMENT_WALK_H_
