#include "heddle/passes/loop/accumulate.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/lanes.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

Op FoldOf(const Store& store) {
  return static_cast<Op>(store.value.attribute());
}

bool IsFoldingStore(const Store& store) {
  return store.value.op() == Op::kFoldLanes && store.combine == FoldOf(store) &&
         IsAllTrue(store.mask);
}

// What a serial loop does, at any depth.
struct Survey {
  explicit Survey(For& loop) : changing({loop.var}) {
    ForEachStmt(loop.body, [&](Stmt& stmt) {
      if (const Expr bound = BoundBy(stmt)) {
        changing.insert(bound);
      }
      if (auto* store = std::get_if<Store>(&stmt)) {
        stores.push_back(&stmt);
        folds |= IsFoldingStore(*store);
      } else if (const auto* inner = std::get_if<For>(&stmt)) {
        forks |= inner->kind == LoopKind::kParallel;
      }
    });
  }

  bool IsInvariant(Expr e) const {
    return !e.Has(Expr::kHasLoad) &&
           std::ranges::none_of(
               FreeVars(e), [&](Expr var) { return changing.contains(var); });
  }

  absl::flat_hash_set<Expr> changing;
  std::vector<Stmt*> stores;
  bool folds = false;
  bool forks = false;
};

// The buffers for which the order of the loop's stores matters: those that it
// loads, or stores to in any way but by one kind of combining.
absl::flat_hash_set<Expr> OrderedBuffers(const For& loop) {
  absl::flat_hash_set<Expr> ordered;
  ExprMap<const Store*> first;
  ForEachStmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) {
      const Store* other = first.emplace(store->symbol, store).first->second;
      if (!store->combine || store->combine != other->combine) {
        ordered.insert(store->symbol);
      }
    }
    ForEachLoad(stmt, [&](Expr load) { ordered.insert(LoadSymbol(load)); });
  });
  return ordered;
}

// Makes the folding store `stmt` gather its lanes in a new buffer, and adds the
// statements that must come before and after its loop.
void Accumulate(Stmt& stmt, Block& before, Block& after) {
  Store store = std::get<Store>(stmt);
  const Op op = FoldOf(store);
  const Expr vector = store.value.operand(0);
  const Type type = vector.type();
  Context& context = vector.context();
  // Written IR may store through `data(handle)`.
  const Expr named =
      store.symbol.is_var() ? store.symbol : store.symbol.operand(0);
  auto allocate = [&](const char* suffix, Type held) {
    const Expr pointer =
        context.NewVar(named.name() + suffix, Scalar::kPointer);
    before.push_back(Allocate{{pointer, held.scalar()},
                              {context.Index(held.lanes())},
                              Memory::kRegister});
    return pointer;
  };
  const Expr partial = allocate(".lanes", type);
  const std::vector<Expr> lanes = {
      LaneNumbers(context, Scalar::kI64, type.lanes())};
  const Expr all = Broadcast(store.mask, type.lanes());
  const Expr so_far = Load(partial, type.scalar(), lanes, all);
  before.push_back(Store{
      partial, lanes,
      Broadcast(Identity(context, op, type.element()), type.lanes()), all});

  // If the store never runs, its address may be anything.
  const Expr ran = allocate(".ran", Scalar::kBool);
  const std::vector<Expr> zero = {context.Index(0)};
  const Expr yes = store.mask;
  before.push_back(Store{ran, zero, context.Bool(false), yes});

  stmt = If{yes,
            {Store{partial, lanes, Binary(op, so_far, vector), all},
             Store{ran, zero, yes, yes}}};
  store.value = FoldLanes(op, so_far);
  after.push_back(If{Load(ran, Scalar::kBool, zero, yes), {std::move(store)}});
}

// Goes from the outside in, so that a fold leaves as many loops as it can.
void Visit(Block& block, bool strict) {
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt);
    Block before;
    Block after;
    if (loop != nullptr && loop->kind == LoopKind::kSerial) {
      const Survey survey(*loop);
      if (!survey.folds) {
        continue;
      }
      const absl::flat_hash_set<Expr> ordered = OrderedBuffers(*loop);
      for (Stmt* inner : survey.stores) {
        const Store& store = std::get<Store>(*inner);
        if (IsFoldingStore(store) && !survey.forks &&
            !(strict && store.value.type().is_float()) &&
            !ordered.contains(store.symbol) &&
            survey.IsInvariant(store.symbol) &&
            survey.IsInvariant(store.indices[0])) {
          Accumulate(*inner, before, after);
        }
      }
    }
    ForEachBlock(stmt, [&](Block& inner) { Visit(inner, strict); });
    if (!before.empty()) {
      const Expr yes = loop->var.context().Bool(true);
      before.push_back(std::move(stmt));
      Append(std::move(after), before);
      stmt = If{yes, std::move(before)};
    }
  }
}

}  // namespace

void AccumulateInLanes(Function& function) {
  Visit(function.body, function.strict);
}

}  // namespace heddle
