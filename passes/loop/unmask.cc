#include "heddle/passes/loop/unmask.h"

#include <cstdint>
#include <optional>
#include <variant>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/lanes.h"
#include "heddle/passes/loop/loops.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

// The sizes of the stack and register buffers that are this thread's alone.
using Sizes = ExprMap<int64_t>;

// Whether `offsets` are distinct, and all inside such a buffer.
bool IsLocal(Expr pointer, Expr offsets, const Sizes& sizes) {
  const auto found = sizes.find(pointer);
  if (found == sizes.end() ||
      !ValueRange{0, found->second - 1}.Contains(offsets.range())) {
    return false;
  }
  if (!IsVarying(offsets)) {
    return true;
  }
  const std::optional<Line> line = MatchLine(offsets);
  return line && line->stride != 0;
}

Expr AllTrue(Expr mask) { return mask.context().Number(mask.type(), 1); }

// Only the lanes of `used`, if there is such a mask, have to keep their values.
Expr UnmaskLoads(Expr root, Expr used, const Sizes& sizes) {
  // A load with the mask `used` need not give zeros, unless lanes can move.
  Walk(root, [&](Expr e) {
    if (e.op() == Op::kShuffle || e.op() == Op::kFoldLanes) {
      used = {};
    }
    return used && e.Has(Expr::kHasLoad);
  });
  return Rewrite(root, [&](Expr e) {
    if (!e.Has(Expr::kHasLoad)) {
      return e;
    }
    if (e.op() != Op::kLoad) {
      return Expr();
    }
    // Offsets and masks matter in every lane, so loads in them stay masked.
    if (IsAllTrue(LoadMask(e)) ||
        !IsLocal(LoadSymbol(e), LoadIndices(e)[0], sizes)) {
      return e;
    }
    const Expr mask = LoadMask(e);
    const Expr all =
        Load(LoadSymbol(e), e.type().scalar(), LoadIndices(e), AllTrue(mask));
    return mask == used ? all
                        : Select(mask, all, e.context().Number(e.type(), 0));
  });
}

void Unmask(Store& store, const Sizes& sizes) {
  const Expr mask = store.mask;
  store.value = UnmaskLoads(store.value, mask, sizes);
  if (!IsAllTrue(mask) && !store.combine &&
      IsLocal(store.symbol, store.indices[0], sizes)) {
    store.mask = AllTrue(mask);
    store.value = Select(mask, store.value,
                         Load(store.symbol, store.value.type().scalar(),
                              store.indices, store.mask));
  }
}

// On a device, what has thread loops in its scope may be in shared memory,
// where checkers report a read of lanes that nothing has written.
void Unmask(Block& block, Sizes& sizes) {
  const Stmt* last_threads = nullptr;
  for (const Stmt& stmt : block) {
    last_threads = Holds(Just(stmt), IsLoopOnThreads) ? &stmt : last_threads;
  }
  for (Stmt& stmt : block) {
    if (auto* store = std::get_if<Store>(&stmt)) {
      Unmask(*store, sizes);
    } else if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      sizes.erase(allocate->buffer.symbol);
      if (allocate->memory != Memory::kHeap &&
          allocate->memory != Memory::kShared &&
          (last_threads == nullptr || last_threads < &stmt)) {
        sizes[allocate->buffer.symbol] = ElementCount(*allocate).value_or(0);
      }
    } else {
      ForEachExpr(stmt, [&](Expr& e) { e = UnmaskLoads(e, {}, sizes); });
      const auto* loop = std::get_if<For>(&stmt);
      const bool forks = loop != nullptr && loop->kind == LoopKind::kParallel;
      Sizes none;
      ForEachBlock(stmt,
                   [&](Block& inner) { Unmask(inner, forks ? none : sizes); });
    }
  }
}

}  // namespace

void UnmaskLocalAccesses(Function& function) {
  Sizes sizes;
  Unmask(function.body, sizes);
}

}  // namespace heddle
