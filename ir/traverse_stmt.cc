#include "heddle/ir/traverse_stmt.h"

#include <variant>
#include <vector>

namespace heddle {

void ForEachExpr(Stmt& stmt, absl::FunctionRef<void(Expr&)> visit) {
  auto visit_all = [&](std::vector<Expr>& exprs) {
    for (Expr& e : exprs) {
      visit(e);
    }
  };
  if (auto* let = std::get_if<Let>(&stmt)) {
    visit(let->value);
  } else if (auto* store = std::get_if<Store>(&stmt)) {
    visit(store->symbol);
    visit_all(store->indices);
    visit(store->value);
    visit(store->mask);
  } else if (auto* loop = std::get_if<For>(&stmt)) {
    visit(loop->begin);
    visit(loop->end);
  } else if (auto* branch = std::get_if<If>(&stmt)) {
    visit(branch->condition);
  } else if (auto* allocate = std::get_if<Allocate>(&stmt)) {
    visit_all(allocate->factors);
    for (Dimension& dimension : allocate->buffer.dimensions) {
      visit(dimension.min);
      visit(dimension.extent);
      for (Mode& mode : dimension.modes) {
        visit(mode.extent);
        visit(mode.stride);
      }
    }
  } else if (auto* free = std::get_if<Free>(&stmt)) {
    visit(free->symbol);
  } else if (auto* check = std::get_if<Assert>(&stmt)) {
    visit(check->condition);
    visit_all(check->values);
  } else if (auto* prefetch = std::get_if<Prefetch>(&stmt)) {
    visit(prefetch->symbol);
    visit_all(prefetch->indices);
  }
}

void ForEachBlock(Stmt& stmt, absl::FunctionRef<void(Block&)> visit) {
  if (auto* loop = std::get_if<For>(&stmt)) {
    visit(loop->body);
  } else if (auto* branch = std::get_if<If>(&stmt)) {
    visit(branch->then_body);
    visit(branch->else_body);
  }
}

void ForEachStmt(Block& block, absl::FunctionRef<void(Stmt&)> visit) {
  for (Stmt& stmt : block) {
    visit(stmt);
    ForEachBlock(stmt, [&](Block& inner) { ForEachStmt(inner, visit); });
  }
}

// The const forms borrow the others; their visitors cannot change anything.

void ForEachExpr(const Stmt& stmt, absl::FunctionRef<void(Expr)> visit) {
  ForEachExpr(const_cast<Stmt&>(stmt), [&](Expr& e) { visit(e); });
}

void ForEachBlock(const Stmt& stmt,
                  absl::FunctionRef<void(const Block&)> visit) {
  ForEachBlock(const_cast<Stmt&>(stmt), [&](Block& block) { visit(block); });
}

void ForEachStmt(const Block& block,
                 absl::FunctionRef<void(const Stmt&)> visit) {
  ForEachStmt(const_cast<Block&>(block), [&](Stmt& stmt) { visit(stmt); });
}

void MapExprs(Block& block, absl::FunctionRef<Expr(Expr)> f) {
  ForEachStmt(block, [&](Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr& e) { e = f(e); });
  });
}

}  // namespace heddle
