#include "heddle/passes/loop/dead_code.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

// Each round can find the allocations that fed only those of the last.
constexpr int kRounds = 8;

// The storage that `stmt` names without reading it.
Expr Target(const Stmt& stmt) {
  if (const auto* store = std::get_if<Store>(&stmt)) {
    return store->symbol;
  }
  if (const auto* prefetch = std::get_if<Prefetch>(&stmt)) {
    return prefetch->symbol;
  }
  const auto* free = std::get_if<Free>(&stmt);
  return free != nullptr ? free->symbol : Expr();
}

class Sweeper {
 public:
  explicit Sweeper(const Function& function) {
    for (Expr var : BufferMapVars(function)) {
      used_.insert(var);
    }
    // Between `unpack` and `flatten`, the pointers wait for their uses.
    keep_pointers_ =
        std::ranges::any_of(function.buffer_map, [](const BufferBinding& b) {
          return b.buffer.symbol.type() == Scalar::kBuffer;
        });
  }

  bool removed_storage() const { return removed_storage_; }

  // Goes backwards, so that each binding comes after its uses.
  void Sweep(Block& block) {
    Block kept;
    for (size_t i = block.size(); i-- > 0;) {
      if (IsNeeded(block[i], kept)) {
        MarkUses(block[i]);
        kept.push_back(std::move(block[i]));
      }
    }
    std::ranges::reverse(kept);
    block = std::move(kept);
  }

 private:
  bool IsNeeded(Stmt& stmt, Block& later) {
    if (const auto* let = std::get_if<Let>(&stmt)) {
      const bool used = used_.erase(let->var) != 0;
      const bool written = written_.erase(let->var) != 0;
      return used || written ||
             (keep_pointers_ && let->var.type() == Scalar::kPointer);
    }
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      if (used_.erase(allocate->buffer.symbol) != 0) {
        return true;
      }
      EraseStatements(later, [&](const Stmt& write) {
        return Target(write) == allocate->buffer.symbol;
      });
      removed_storage_ = true;
      return false;
    }
    if (auto* loop = std::get_if<For>(&stmt)) {
      Sweep(loop->body);
      used_.erase(loop->var);
      return !loop->body.empty();
    }
    if (auto* branch = std::get_if<If>(&stmt)) {
      Sweep(branch->else_body);
      Sweep(branch->then_body);
      return !branch->then_body.empty() || !branch->else_body.empty();
    }
    return true;
  }

  void MarkUses(const Stmt& stmt) {
    const Expr target = Target(stmt);
    ForEachExpr(stmt, [&](Expr root) {
      if (root == target && root.is_var()) {
        written_.insert(root);
        return;
      }
      Walk(root, [&](Expr e) {
        if (e.is_var()) {
          used_.insert(e);
        }
        return e.newest_var() != 0;
      });
    });
  }

  absl::flat_hash_set<Expr> used_;
  absl::flat_hash_set<Expr> written_;
  bool keep_pointers_ = false;
  bool removed_storage_ = false;
};

}  // namespace

std::vector<Expr> BufferMapVars(const Function& function) {
  std::vector<Expr> vars;
  auto add = [&](Expr e) {
    for (Expr var : FreeVars(e)) {
      vars.push_back(var);
    }
  };
  for (const BufferBinding& binding : function.buffer_map) {
    add(binding.buffer.symbol);
    for (const Dimension& dimension : binding.buffer.dimensions) {
      add(dimension.extent);
      for (const Mode& mode : dimension.modes) {
        add(mode.stride);
      }
    }
  }
  return vars;
}

void RemoveDeadCode(Function& function) {
  for (int round = 0; round < kRounds; ++round) {
    Sweeper sweeper(function);
    sweeper.Sweep(function.body);
    if (!sweeper.removed_storage()) {
      break;
    }
  }
}

}  // namespace heddle
