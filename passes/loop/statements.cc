#include "heddle/passes/loop/statements.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle {

bool Holds(std::span<const Stmt> statements,
           absl::FunctionRef<bool(const Stmt&)> test) {
  return std::ranges::any_of(statements, [&](const Stmt& stmt) {
    bool found = test(stmt);
    ForEachBlock(
        stmt, [&](const Block& inner) { found = found || Holds(inner, test); });
    return found;
  });
}

void EraseStatements(Block& block, absl::FunctionRef<bool(const Stmt&)> test) {
  std::erase_if(block, test);
  for (Stmt& stmt : block) {
    ForEachBlock(stmt, [&](Block& inner) { EraseStatements(inner, test); });
  }
}

bool BindsAnything(const Block& block) {
  return std::ranges::any_of(block, [](const Stmt& stmt) {
    return std::holds_alternative<Let>(stmt) ||
           std::holds_alternative<Allocate>(stmt);
  });
}

void ForEachLoad(const Stmt& stmt, absl::FunctionRef<void(Expr)> visit) {
  ForEachExpr(stmt, [&](Expr root) {
    Walk(root, [&](Expr e) {
      if (e.op() == Op::kLoad) {
        visit(e);
      }
      return e.Has(Expr::kHasLoad);
    });
  });
}

std::optional<int64_t> ElementCount(const Allocate& allocate) {
  Int128 count = 1;
  for (Expr factor : allocate.factors) {
    if (!factor.is_const()) {
      return std::nullopt;
    }
    count = std::clamp<Int128>(count * factor.int_value(), 0, kSizeLimit);
  }
  return static_cast<int64_t>(count);
}

}  // namespace heddle
