#include "heddle/frontend/statement_walk.h"

#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"

namespace heddle::frontend {
namespace {

void Collect(Op op, Expr root, std::vector<Expr>& accesses) {
  const int trait = op == Op::kRead ? Expr::kHasRead : Expr::kHasCall;
  Walk(root, [&](Expr e) {
    if (e.op() == op) {
      accesses.push_back(e);
    }
    return e.Has(trait);
  });
}

}  // namespace

void ForEachStatement(const kernel::Statement& statement,
                      absl::FunctionRef<void(const kernel::Statement&)> visit) {
  auto enter = [&](const kernel::Body& body) {
    for (const kernel::Statement& inner : body) {
      ForEachStatement(inner, visit);
    }
  };
  visit(statement);
  if (const auto* loop = std::get_if<kernel::For>(&statement)) {
    enter(loop->body);
  } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
    enter(branch->then_body);
    enter(branch->else_body);
  }
}

std::vector<Expr> OwnExprs(const kernel::Statement& statement) {
  if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
    std::vector<Expr> exprs = assign->targets;
    exprs.insert(exprs.end(), assign->values.begin(), assign->values.end());
    return exprs;
  }
  if (const auto* loop = std::get_if<kernel::For>(&statement)) {
    return {loop->range.begin, loop->range.end, loop->range.step};
  }
  if (const auto* branch = std::get_if<kernel::If>(&statement)) {
    return {branch->condition};
  }
  if (const auto* let = std::get_if<kernel::Let>(&statement)) {
    return {let->value};
  }
  return {};
}

std::vector<Expr> Accesses(Op op, Expr root) {
  std::vector<Expr> accesses;
  Collect(op, root, accesses);
  return accesses;
}

std::vector<Expr> Accesses(Op op, const kernel::Statement& statement) {
  std::vector<Expr> accesses;
  ForEachStatement(statement, [&](const kernel::Statement& inner) {
    for (const Expr e : OwnExprs(inner)) {
      Collect(op, e, accesses);
    }
  });
  return accesses;
}

}  // namespace heddle::frontend
