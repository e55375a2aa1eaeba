#include "heddle/backends/cuda/source/definitions.h"

#include <variant>

#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {

Definitions::Definitions(const Block& body) {
  ForEachStmt(body, [&](const Stmt& stmt) {
    if (const auto* let = std::get_if<Let>(&stmt)) {
      Add(let->var, let->value);
    } else if (const auto* loop = std::get_if<For>(&stmt)) {
      Add(loop->var, {});
    }
  });
}

void Definitions::Add(Expr var, Expr value) {
  Expr& known = values_.try_emplace(var, value).first->second;
  if (known != value) {
    known = {};
  }
}

Expr Definitions::Of(Expr var) const {
  const auto found = values_.find(var);
  return found == values_.end() ? Expr() : found->second;
}

}  // namespace heddle::cuda
