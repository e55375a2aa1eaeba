#include "heddle/ir/traverse_stmt.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"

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

Expr BoundBy(const Stmt& stmt) {
  if (const auto* let = std::get_if<Let>(&stmt)) {
    return let->var;
  }
  if (const auto* loop = std::get_if<For>(&stmt)) {
    return loop->var;
  }
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr ? allocate->buffer.symbol : Expr();
}

std::vector<Expr> FreeVars(std::span<const Stmt> statements) {
  // No variable is both bound and free here: that would be in its own scope.
  absl::flat_hash_set<Expr> seen;
  std::vector<Expr> vars;
  auto visit = [&](const Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        const bool is_new = e.newest_var() != 0 && seen.insert(e).second;
        if (is_new && e.is_var()) {
          vars.push_back(e);
        }
        return is_new;
      });
    });
    seen.insert(BoundBy(stmt));
  };
  for (const Stmt& stmt : statements) {
    visit(stmt);
    ForEachBlock(stmt, [&](const Block& inner) { ForEachStmt(inner, visit); });
  }
  return vars;
}

For Rebuilt(const For& loop, Expr begin, Expr end, Block body) {
  return {loop.var,        begin,     end,           loop.kind, loop.max_extent,
          std::move(body), loop.axis, loop.location, loop.atom, loop.stages};
}

void Append(Block tail, Block& out) {
  std::ranges::move(tail, std::back_inserter(out));
}

}  // namespace heddle
