#include "heddle/backends/cuda/source/unrolling.h"

#include <algorithm>
#include <cstdint>
#include <variant>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

// A thread has fewer than 256 registers.
constexpr int64_t kMostCopies = 256;
// Of the unrolled loop, which bounds the time that compiling it takes.
constexpr int64_t kMostStatements = 1024;

bool Indexes(const For& loop, const absl::flat_hash_set<Expr>& arrays) {
  absl::flat_hash_set<Expr> moving = {loop.var};
  auto moves = [&](Expr e) {
    return !e.Has(Expr::kHasLoad) &&
           std::ranges::any_of(FreeVars(e),
                               [&](Expr var) { return moving.contains(var); });
  };
  bool indexes = false;
  ForEachStmt(loop.body, [&](const Stmt& stmt) {
    if (indexes) {
      return;
    }
    if (const auto* store = std::get_if<Store>(&stmt)) {
      indexes = arrays.contains(store->symbol) && moves(store->indices[0]);
    } else if (const auto* let = std::get_if<Let>(&stmt);
               let != nullptr && moves(let->value)) {
      moving.insert(let->var);
    }
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        indexes |= e.op() == Op::kLoad && arrays.contains(LoadSymbol(e)) &&
                   moves(LoadIndices(e)[0]);
        return e.Has(Expr::kHasLoad);
      });
    });
  });
  return indexes;
}

// As if the loop's size did not matter.
int64_t Copies(const For& loop, const absl::flat_hash_set<Expr>& arrays) {
  const Int128 most = std::min(loop.end.range().max, loop.var.range().max + 1) -
                      loop.begin.range().min;
  const bool is_short = loop.begin.is_const() && most > 1 &&
                        most <= kMostCopies && !loop.end.Has(Expr::kHasLoad);
  return is_short && Indexes(loop, arrays) ? static_cast<int64_t>(most) : 0;
}

// It saturates just past the limit.
int64_t SizeOf(const Block& block, const absl::flat_hash_set<Expr>& arrays) {
  int64_t size = 0;
  for (const Stmt& stmt : block) {
    if (const auto* store = std::get_if<Store>(&stmt)) {
      size += store->value.type().lanes();
    }
    const auto* loop = std::get_if<For>(&stmt);
    const int64_t copies =
        loop != nullptr ? std::max<int64_t>(Copies(*loop, arrays), 1) : 1;
    ForEachBlock(stmt, [&](const Block& inner) {
      size += copies * SizeOf(inner, arrays);
    });
  }
  return std::min(size, kMostStatements + 1);
}

}  // namespace

int64_t CopiesToUnroll(const For& loop,
                       const absl::flat_hash_set<Expr>& arrays) {
  const int64_t copies = arrays.empty() ? 0 : Copies(loop, arrays);
  return copies > 0 && copies * SizeOf(loop.body, arrays) <= kMostStatements
             ? copies
             : 0;
}

}  // namespace heddle::cuda
