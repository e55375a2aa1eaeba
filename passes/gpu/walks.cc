#include "heddle/passes/gpu/walks.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/loops.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

std::optional<int> AxisFrom(GridAxis first, const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt);
  if (loop == nullptr) {
    return std::nullopt;
  }
  const int axis = static_cast<int>(loop->axis) - static_cast<int>(first);
  return 0 <= axis && axis < 3 ? std::optional(axis) : std::nullopt;
}

Expr* BinderOf(Stmt& stmt) {
  if (auto* let = std::get_if<Let>(&stmt)) {
    return &let->var;
  }
  if (auto* loop = std::get_if<For>(&stmt)) {
    return &loop->var;
  }
  auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr ? &allocate->buffer.symbol : nullptr;
}

void ForEachInside(Statements statements,
                   absl::FunctionRef<void(const Stmt&)> visit) {
  for (const Stmt& stmt : statements) {
    visit(stmt);
    ForEachBlock(stmt, [&](const Block& inner) { ForEachStmt(inner, visit); });
  }
}

Expr Lanes(Expr index, int lanes) {
  return lanes == 1 ? index : Ramp(index, index.context().Index(1), lanes);
}

}  // namespace

std::optional<int> BlockAxisOf(const Stmt& stmt) {
  return AxisFrom(GridAxis::kBlockX, stmt);
}

std::optional<int> ThreadAxisOf(const Stmt& stmt) {
  return AxisFrom(GridAxis::kThreadX, stmt);
}

bool HoldsThreadLoop(const Stmt& stmt) {
  return Holds(Just(stmt),
               [](const Stmt& s) { return ThreadAxisOf(s).has_value(); });
}

void ForEachOwnAccess(const Stmt& stmt,
                      absl::FunctionRef<void(const Access&)> visit) {
  ForEachLoad(stmt, [&](Expr e) {
    visit({LoadSymbol(e), LoadIndices(e)[0], e.type().scalar(), nullptr});
  });
  if (const auto* store = std::get_if<Store>(&stmt)) {
    visit({store->symbol, store->indices[0], store->value.type().scalar(),
           store});
  }
}

void ForEachAccess(Statements statements,
                   absl::FunctionRef<void(const Access&)> visit) {
  ForEachInside(statements,
                [&](const Stmt& stmt) { ForEachOwnAccess(stmt, visit); });
}

void MapIndices(std::span<Stmt> statements, Expr pointer,
                absl::FunctionRef<Expr(Expr)> f) {
  ExprMap<Expr> memo;
  auto map = [&](auto& self, Expr root) -> Expr {
    return Rewrite(
        root,
        [&](Expr e) {
          if (!e.Has(Expr::kHasLoad)) {
            return e;
          }
          if (e.op() != Op::kLoad || LoadSymbol(e) != pointer) {
            return Expr();
          }
          const Expr index = f(self(self, LoadIndices(e)[0]));
          return Load(pointer, e.type().scalar(), {&index, 1},
                      self(self, LoadMask(e)));
        },
        memo);
  };
  auto visit = [&](Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr& e) { e = map(map, e); });
    auto* store = std::get_if<Store>(&stmt);
    if (store != nullptr && store->symbol == pointer) {
      store->indices[0] = f(store->indices[0]);
    }
  };
  for (Stmt& stmt : statements) {
    visit(stmt);
    ForEachBlock(stmt, [&](Block& inner) { ForEachStmt(inner, visit); });
  }
}

Expr Offset(Expr index, Expr offset) {
  const int lanes = index.type().lanes();
  if (index.op() == Op::kRamp) {
    return Ramp(Offset(index.operand(0), offset), index.operand(1), lanes);
  }
  return index.Is(0) ? offset : Broadcast(offset, lanes) + index;
}

void Refresh(Block& block, std::span<const Expr> keep) {
  ExprMap<Expr> fresh;
  ForEachStmt(block, [&](Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr& e) { e = Substitute(e, fresh); });
    Expr* var = BinderOf(stmt);
    if (var == nullptr || std::ranges::count(keep, *var) != 0) {
      return;
    }
    const Type type = var->type();
    const Expr copy =
        type.is_integer() || type.is_bool()
            ? var->context().NewVar(var->name(), type, var->range())
            : var->context().NewVar(var->name(), type);
    fresh[*var] = copy;
    *var = copy;
  });
}

Expr ExtentOf(const For& loop) {
  return loop.begin.Is(0) ? loop.end : TripCount(loop.begin, loop.end);
}

Expr LoadAt(Expr pointer, Type type, Expr index) {
  const Expr lanes = Lanes(index, type.lanes());
  return Load(pointer, type.scalar(), {&lanes, 1},
              Broadcast(pointer.context().Bool(true), type.lanes()));
}

Store StoreAt(Expr pointer, Expr index, Expr value) {
  const int lanes = value.type().lanes();
  return {pointer,
          {Lanes(index, lanes)},
          value,
          Broadcast(pointer.context().Bool(true), lanes)};
}

Allocate NewBuffer(const std::string& name, Scalar element, Expr size,
                   Memory memory) {
  return {.buffer = {size.context().NewVar(name, Scalar::kPointer), element},
          .factors = {size},
          .memory = memory};
}

}  // namespace heddle::gpu
