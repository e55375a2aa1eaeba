#include "heddle/backends/cpu/merge_updates.h"

#include <utility>
#include <variant>

#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/obstacles.h"

namespace heddle::cpu {
namespace {

// Keeps expressions shallow. Every instruction's terms divide it.
constexpr int kMostTerms = 16;

// The product that `stmt` adds to a dense vector of 32-bit integers, if any.
Expr ProductAddedBy(const Stmt& stmt) {
  const auto* store = std::get_if<Store>(&stmt);
  if (store == nullptr || store->combine || !IsAllTrue(store->mask)) {
    return {};
  }
  const Expr sum = store->value;
  const Expr index = store->indices[0];
  if (sum.op() != Op::kAdd || sum.operand(1).op() != Op::kMul ||
      !sum.type().is_integer() || sum.type().bits() != 32 ||
      index.op() != Op::kRamp || !index.operand(1).Is(1) ||
      index.Has(Expr::kHasLoad) || !store->symbol.is_var()) {
    return {};
  }
  const Expr old =
      Load(store->symbol, sum.type().scalar(), store->indices, store->mask);
  return sum.operand(0) == old && !Uses(sum.operand(1), store->symbol)
             ? sum.operand(1)
             : Expr();
}

void Merge(Block& block) {
  Block merged;
  int terms = 0;  // In the last statement.
  for (Stmt& stmt : block) {
    ForEachBlock(stmt, Merge);
    const Expr product = ProductAddedBy(stmt);
    if (product && terms > 0 && terms < kMostTerms) {
      Store& last = std::get<Store>(merged.back());
      const Store& store = std::get<Store>(stmt);
      if (last.symbol == store.symbol && last.indices == store.indices) {
        last.value = last.value + product;
        ++terms;
        continue;
      }
    }
    terms = product ? 1 : 0;
    merged.push_back(std::move(stmt));
  }
  block = std::move(merged);
}

}  // namespace

Pass MergeUpdates() {
  return {"merge_updates", [](Function& function) { Merge(function.body); },
          "joins the steps of a sum, for dot-product instructions",
          ObstacleToVectorTuning, /*is_optional=*/true};
}

}  // namespace heddle::cpu
