#include "heddle/backends/c_family/sweep.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "heddle/backends/c_family/lanes.h"

namespace heddle::c_family {
namespace {

// Unrolled, a loop this short lets the arrays that it indexes be registers.
constexpr int kMostUnrolled = 16;

bool IsVector(Expr e) { return e.type().is_vector(); }

// `e` over new operands with `lanes`, without the conditions that are true.
Expr Rebuild(Expr e, std::span<const Expr> operands, int lanes) {
  if (e.op() == Op::kSelect && IsAllTrue(operands[0])) {
    return operands[1];
  }
  if (e.op() == Op::kAnd &&
      (IsAllTrue(operands[0]) || IsAllTrue(operands[1]))) {
    return operands[IsAllTrue(operands[0]) ? 1 : 0];
  }
  return e.context().Make(e.op(), e.type().WithLanes(lanes), operands,
                          e.attribute());
}

// Calls `visit` on the vector loads that `store` makes.
void ForEachVectorLoad(const Store& store,
                       absl::FunctionRef<void(Expr)> visit) {
  for (Expr root : {store.indices[0], store.value, store.mask}) {
    Walk(root, [&](Expr e) {
      if (IsVector(e) && e.op() == Op::kLoad) {
        visit(e);
      }
      return IsVector(e) && e.Has(Expr::kHasLoad);
    });
  }
}

void MapParts(Store& store, absl::FunctionRef<Expr(Expr)> f) {
  store.mask = f(store.mask);
  store.indices[0] = f(store.indices[0]);
  store.value = f(store.value);
}

// Applies the replacements in `memo` to the vectors in `e`.
Expr Refold(Expr e, ExprMap<Expr>& memo) {
  if (!IsVector(e) || e.is_var()) {
    return memo.contains(e) ? memo[e] : e;
  }
  if (!memo.contains(e)) {
    absl::InlinedVector<Expr, 3> operands;
    for (Expr operand : e.operands()) {
      operands.push_back(Refold(operand, memo));
    }
    memo[e] = Rebuild(e, operands, e.type().lanes());
  }
  return memo[e];
}

Store AssumeTrue(Store store, std::span<const Expr> masks) {
  ExprMap<Expr> memo;
  for (Expr mask : masks) {
    memo[mask] = AllLanes(mask.context(), mask.type().lanes());
  }
  MapParts(store, [&](Expr e) { return Refold(e, memo); });
  return store;
}

}  // namespace

// The lanes that one iteration of a sweep takes.
struct Sweeper::Slice {
  Expr first;
  int width = 1;
  Block before;  // The loop.
  ExprMap<Expr> memo;
};

Expr Sweeper::Spill(Expr vector, const std::string& name, Block& out) {
  Context& context = vector.context();
  const Type type = vector.type();
  const Expr array = NewArray(context, name, type, out);
  const Expr start = Start(context, type.lanes());
  LowerStore({array, {start}, vector, AllLanes(context, type.lanes())}, out);
  return LoadAt(array, type.scalar(), start);
}

int Sweeper::WidthFor(int lanes) const {
  return native_ == nullptr ? 1 : native_->Width(lanes);
}

// `root` has a native width, and is prepared.
bool Sweeper::IsNative(Expr root) const {
  bool is_native = true;
  Walk(root, [&](Expr e) {
    if (!is_native || !IsVector(e)) {
      return false;
    }
    is_native = native_->Has(e);
    if (e.op() == Op::kLoad) {
      const Expr index = LoadIndices(e)[0];
      is_native = is_native && LoadMask(e).op() == Op::kBroadcast &&
                  index.op() == Op::kRamp && index.operand(1).Is(1);
    }
    return e.op() != Op::kLoad;
  });
  return is_native;
}

bool Sweeper::CanBeVariable(Expr vector) const {
  Context& context = vector.context();
  const Type type = vector.type();
  return WidthFor(type.lanes()) == type.lanes() && IsNative(vector) &&
         native_->Has(LoadAt(context.NewVar("any", Scalar::kPointer),
                             type.scalar(), Start(context, type.lanes())));
}

Expr Sweeper::OriginOf(Expr pointer) const {
  const auto found = origins_.find(pointer);
  return found == origins_.end() ? pointer : found->second;
}

void Sweeper::LowerStore(Store store, Block& out) {
  Context& context = store.value.context();
  const int lanes = store.value.type().lanes();
  if (lanes == 1 || keeps_stores_) {
    out.push_back(std::move(store));
    return;
  }
  if (store.mask.op() == Op::kBroadcast && !IsAllTrue(store.mask)) {
    If guard = {store.mask.operand(0)};
    LowerStore(AssumeTrue(store, {{store.mask}}), guard.then_body);
    out.push_back(std::move(guard));
    return;
  }
  const int width = store.atomic ? 1 : WidthFor(lanes);
  if (width > 1 && Sweep(store, width, out)) {
    return;
  }
  if (width > 1) {
    std::vector<Expr> masks;
    If full = {context.Bool(true)};
    auto require = [&](Expr mask) {
      if (mask.op() != Op::kBroadcast && !std::ranges::count(masks, mask)) {
        if (const Expr all = FoldAtEnds(Op::kAnd, mask)) {
          masks.push_back(mask);
          full.condition = And(full.condition, all);
        }
      }
    };
    require(store.mask);
    ForEachVectorLoad(store, [&](Expr load) { require(LoadMask(load)); });
    if (!masks.empty() &&
        Sweep(AssumeTrue(store, masks), width, full.then_body)) {
      Sweep(store, 1, full.else_body);
      out.push_back(std::move(full));
      return;
    }
  }
  Sweep(store, 1, out);
}

// A vector store reads all that it needs before it writes, so the loads that
// might see what an earlier lane wrote go first.
void Sweeper::HoistHazards(Store& store, Block& out) {
  const Expr index = store.indices[0];
  const bool lanes_are_apart = index.op() == Op::kRamp &&
                               index.operand(1).is_const() &&
                               !index.operand(1).Is(0);
  ExprMap<Expr> spilled;
  ForEachVectorLoad(store, [&](Expr load) {
    const bool is_in_place = lanes_are_apart &&
                             LoadSymbol(load) == store.symbol &&
                             LoadIndices(load)[0] == index;
    if (!is_in_place && !spilled.contains(load) &&
        OriginOf(LoadSymbol(load)) == OriginOf(store.symbol)) {
      const Expr old = Spill(load, "old", out);
      spilled[load] = old;
    }
  });
  if (!spilled.empty()) {
    MapParts(store, [&](Expr e) { return Refold(e, spilled); });
  }
}

Expr Sweeper::Cut(Expr e, Slice& slice) {
  if (const auto found = slice.memo.find(e); found != slice.memo.end()) {
    return found->second;
  }
  Expr result = e;
  if (IsVector(e) && e.is_var()) {
    result = Cut(Spill(e, e.name() + ".lanes", slice.before), slice);
  } else if (IsVector(e)) {
    absl::InlinedVector<Expr, 3> operands;
    for (Expr operand : e.operands()) {
      operands.push_back(Cut(operand, slice));
    }
    if (e.op() == Op::kRamp) {
      result = SliceRamp(WithOperands(e, operands), slice.first, slice.width);
    } else if (e.op() == Op::kBroadcast) {
      result = Broadcast(operands[0], slice.width);
    } else {
      result = Rebuild(e, operands, slice.width);
    }
  } else if (e.Has(Expr::kHasLoad)) {
    result = e.context().NewVar("uniform.value", e.type(), e.range());
    slice.before.push_back(Let{result, e});
  }
  return slice.memo[e] = result;
}

// Makes `store` one that the native vectors have, if it can.
bool Sweeper::MakeNative(Store& store) const {
  const Expr old = Load(store.symbol, store.value.type().scalar(),
                        store.indices, store.mask);
  if (store.combine) {
    store.value = Binary(*store.combine, old, store.value);
    store.combine.reset();
  }
  return IsAllTrue(store.mask) && IsNative(old) && IsNative(store.value);
}

// Stores `width` lanes at a time. If that is over 1 and the native vectors
// cannot, it appends nothing and returns false.
bool Sweeper::Sweep(Store store, int width, Block& out) {
  Context& context = store.value.context();
  const int count = store.value.type().lanes() / width;
  if (count == 1) {
    if (!MakeNative(store)) {
      return false;
    }
    out.push_back(std::move(store));
    return true;
  }
  const Expr step =
      context.NewVar(width == 1 ? "lane" : "part", kIndexType, {0, count - 1});
  Slice slice = {width == 1 ? step : step * width, width};
  HoistHazards(store, slice.before);
  Expr guard = context.Bool(true);
  if (width == 1) {
    guard = Cut(store.mask, slice);
    slice.memo[store.mask] = context.Bool(true);
  }
  MapParts(store, [&](Expr e) { return Cut(e, slice); });
  if (width > 1 && !MakeNative(store)) {
    return false;
  }
  Block body = {std::move(store)};
  if (!guard.Is(1)) {
    body = {If{guard, std::move(body)}};
  }
  const bool is_short = count <= kMostUnrolled;
  slice.before.push_back(For{step, context.Index(0), context.Index(count),
                             is_short ? LoopKind::kUnrolled : LoopKind::kSerial,
                             is_short ? count : 0, std::move(body)});
  if (slice.before.size() == 1) {
    out.push_back(std::move(slice.before[0]));
  } else {
    out.push_back(If{context.Bool(true), std::move(slice.before)});
  }
  return true;
}

}  // namespace heddle::c_family
