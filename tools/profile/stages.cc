#include "heddle/tools/profile/stages.h"

#include <ranges>
#include <string>
#include <variant>

#include "heddle/ir/traverse_stmt.h"

namespace heddle::profile {

Stages::Stages(const Function& function) {
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) {
      Number(store->symbol);
    }
  });
  Assign(function.body, kRest);
}

int Stages::Number(Expr buffer) {
  // Written IR may store through `data(handle)`.
  const std::string& label =
      (buffer.is_var() ? buffer : buffer.operand(0)).name();
  // The compiler's own buffers are named after their stage, as "total.lanes".
  const std::string name = label.substr(0, label.find('.'));
  const auto [entry, is_new] = numbers_.emplace(name, names_.size());
  if (is_new) {
    names_.push_back(name);
  }
  return entry->second;
}

int Stages::Assign(const Block& block, int next) {
  for (const Stmt& stmt : std::views::reverse(block)) {
    if (const auto* store = std::get_if<Store>(&stmt)) {
      next = Number(store->symbol);
    }
    ForEachBlock(stmt, [&](const Block& inner) { next = Assign(inner, next); });
    const auto* allocate = std::get_if<Allocate>(&stmt);
    stages_[&stmt] =
        allocate != nullptr ? Number(allocate->buffer.symbol) : next;
  }
  return next;
}

}  // namespace heddle::profile
