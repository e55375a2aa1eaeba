#include "heddle/passes/loop/vectorize.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/lanes.h"
#include "heddle/passes/loop/loops.h"
#include "heddle/passes/loop/ramp_algebra.h"
#include "heddle/passes/loop/statements.h"
#include "heddle/passes/loop/vector_access.h"

namespace heddle {
namespace {

// An index or mask this shallow is substituted, so that accesses see its form.
constexpr int kDeepestSubstitution = 16;
// A buffer that grows beyond this when each lane gets a copy moves to the heap.
constexpr int64_t kMostStackBytes = int64_t{16} << 10;
constexpr int64_t kCacheLineBytes = 64;
constexpr int kMostPrefetches = 16;

// Whether `block` does nothing if no lane is active, and so needs no test.
bool IsWhollyMasked(const Block& block) {
  return std::ranges::all_of(block, [](const Stmt& stmt) {
    const auto* let = std::get_if<Let>(&stmt);
    const auto* store = std::get_if<Store>(&stmt);
    bool masked = (let != nullptr && IsVarying(let->var)) ||
                  (store != nullptr && IsVarying(store->mask));
    ForEachLoad(stmt, [&](Expr load) { masked &= IsVarying(load); });
    return masked;
  });
}

void Define(const Let& let, Simplifier& simplifier) {
  if (let.var.type() == kIndexType) {
    simplifier.Define(let.var, let.value);
  }
}

// Vectorizes one loop. Its expressions are scalars where all lanes agree.
class Vectorizer {
 public:
  Vectorizer(const Function& function, int lanes, Simplifier& simplifier)
      : context_(*function.context),
        simplifier_(simplifier),
        strict_(function.strict),
        lanes_(lanes),
        mask_(context_.Bool(true)) {}

  void Run(const For& loop, Expr begin, Expr count, Block& out) {
    varying_[loop.var] = Ramp(begin, context_.Index(1), lanes_);
    EmitMasked(count.Is(lanes_) ? mask_ : Apply(Op::kLt, Numbers(), count),
               loop.body, out);
  }

 private:
  Expr Numbers() { return LaneNumbers(context_, Scalar::kI64, lanes_); }
  Expr Vector(Expr e) { return Widen(e, lanes_); }
  Expr Apply(Op op, Expr a, Expr b) {
    return ApplyToLanes(op, a, b, simplifier_);
  }

  // The value of the scalar `e` in each lane.
  Expr Lanes(Expr e) {
    if (e.operands().empty()) {
      const auto found = varying_.find(e);
      return found == varying_.end() ? e : found->second;
    }
    if (const auto found = memo_.find(e); found != memo_.end()) {
      return found->second;
    }
    std::vector<Expr> operands;
    operands.reserve(e.operands().size());
    for (Expr operand : e.operands()) {
      operands.push_back(Lanes(operand));
    }
    const Expr result =
        e.op() == Op::kLoad
            ? LoadInLanes(operands[0], e.type(), operands[2], operands[1])
            : ApplyToLanes(e, operands, simplifier_);
    memo_.emplace(e, result);
    return result;
  }

  // The lanes' copies of a buffer are interleaved, to make accesses dense.
  Expr OffsetInLanes(Expr pointer, Expr offset) {
    if (!per_lane_.contains(pointer)) {
      return offset;
    }
    const Expr first = Apply(Op::kMul, offset, context_.Index(lanes_));
    return Apply(Op::kAdd, first, Numbers());
  }

  Expr LoadInLanes(Expr pointer, Type element, Expr offset, Expr own_mask) {
    offset = OffsetInLanes(pointer, offset);
    if (!IsVarying(offset) && !IsVarying(own_mask)) {
      return Load(pointer, element.scalar(), {&offset, 1}, own_mask);
    }
    const Expr mask = Vector(Intersect(mask_, own_mask));
    const Expr value =
        IsVarying(offset)
            ? LoadLanes(pointer, element.scalar(), offset, mask, simplifier_)
            : Vector(
                  Load(pointer, element.scalar(), {&offset, 1}, AnyLane(mask)));
    if (IsAllTrue(own_mask) || value.op() == Op::kLoad) {
      return value;
    }
    const Expr zero = context_.Number(value.type(), 0);
    return Select(Vector(own_mask), value, zero);
  }

  // What to use for `value` in later statements.
  Expr Bind(const std::string& name, Expr value, Block& out) {
    const bool is_index = value.type().is_integer() || value.type().is_bool();
    if (is_index && !value.Has(Expr::kHasLoad) &&
        value.depth() <= kDeepestSubstitution) {
      return value;
    }
    if (value.op() != Op::kRamp) {
      return AppendLet(name, value, out);
    }
    const Expr base = Bind(name + ".base", value.operand(0), out);
    return Ramp(base, Bind(name + ".stride", value.operand(1), out), lanes_);
  }

  Block Emit(const Block& block) {
    const Simplifier::Scope scope(simplifier_);
    Block out;
    for (const Stmt& stmt : block) {
      // Loads depend on the mask, and a variable may be bound again.
      memo_.clear();
      std::visit([&](const auto& s) { Emit(s, out); }, stmt);
    }
    return out;
  }

  // The caller sees to it that some lane of `mask` is active.
  Block EmitUnder(Expr mask, const Block& block) {
    const Expr outer = std::exchange(mask_, mask);
    Block out = Emit(block);
    mask_ = outer;
    return out;
  }

  void EmitMasked(Expr mask, const Block& block, Block& out) {
    if (block.empty()) {
      return;
    }
    Block body = EmitUnder(mask, block);
    Expr any = context_.Bool(true);
    if (!IsAllTrue(mask) && !IsWhollyMasked(body)) {
      const Expr test = AnyLane(mask);
      any = simplifier_.Prove(test) ? any : test;
    }
    if (BindsAnything(body) || !any.Is(1)) {
      out.push_back(If{any, std::move(body)});
    } else {
      Append(std::move(body), out);
    }
  }

  void Emit(const Let& let, Block& out) {
    const Expr value = Lanes(let.value);
    if (IsVarying(value)) {
      varying_[let.var] = Bind(let.var.name(), value, out);
    } else {
      varying_.erase(let.var);
      Define({let.var, value}, simplifier_);
      out.push_back(Let{let.var, value});
    }
  }

  void Emit(Store store, Block& out) {
    Expr& offset = store.indices[0];
    offset = OffsetInLanes(store.symbol, Lanes(offset));
    store.value = Lanes(store.value);
    store.mask = Lanes(store.mask);
    const Expr mask = Intersect(mask_, store.mask);
    const bool keeps_order =
        strict_ && store.value.type().is_float() && store.combine.has_value();
    if (!IsVarying(offset) && !keeps_order) {
      store.value = CollapseValue(store, mask);
      store.mask = IsVarying(store.mask) ? AnyLane(mask) : store.mask;
      out.push_back(std::move(store));
      return;
    }
    offset = NormalizeOffsets(Vector(offset), simplifier_);
    store.value = Vector(store.value);
    store.mask = Vector(mask);
    // Lanes at distinct addresses need not take turns.
    if (store.combine && !store.atomic && offset.op() == Op::kRamp &&
        offset.operand(1).is_const()) {
      const Expr old = Load(store.symbol, store.value.type().scalar(),
                            store.indices, store.mask);
      store.value = Binary(*store.combine, old, store.value);
      store.combine.reset();
    }
    out.push_back(std::move(store));
  }

  // The one scalar to store where all lanes have the same address.
  Expr CollapseValue(const Store& store, Expr mask) {
    if (store.combine) {
      return FoldActive(*store.combine, Vector(store.value), mask);
    }
    return PickLane(store.value, IsVarying(mask)
                                     ? LastLane(mask)
                                     : context_.Int(Scalar::kI32, lanes_ - 1));
  }

  void Emit(const If& branch, Block& out) {
    Expr condition = Lanes(branch.condition);
    if (!IsVarying(condition)) {
      Block then_body = Emit(branch.then_body);
      out.push_back(
          If{condition, std::move(then_body), Emit(branch.else_body)});
      return;
    }
    condition = Bind("mask", condition, out);
    EmitMasked(Bind("mask", Intersect(mask_, condition), out), branch.then_body,
               out);
    if (!branch.else_body.empty()) {
      EmitMasked(Bind("mask", Intersect(mask_, Not(condition)), out),
                 branch.else_body, out);
    }
  }

  // Where bounds vary, the loop runs for as long as any active lane would.
  void Emit(const For& loop, Block& out) {
    const std::string& name = loop.var.name();
    Expr begin = Lanes(loop.begin);
    Expr end = Lanes(loop.end);
    For result = Rebuilt(loop, begin, end, {});
    varying_.erase(loop.var);
    if (IsVarying(begin) || IsVarying(end)) {
      begin = Bind(name + ".begin", begin, out);
      end = Bind(name + ".end", end, out);
    }
    if (IsVarying(begin) && IsVarying(end)) {
      // Each lane counts from its own start, so that a window stays a ramp.
      Expr count = Apply(Op::kSub, end, begin);
      if (begin.may_wrap() || end.may_wrap() || (end - begin).may_wrap()) {
        count = TripCount(begin, end);
      }
      end = Bind(name + ".count", count, out);
      result.var = context_.NewVar(name, kIndexType, {0, end.range().max - 1});
      varying_[loop.var] = Apply(Op::kAdd, begin, result.var);
      begin = context_.Index(0);
    }
    Expr mask = mask_;
    if (IsVarying(begin)) {
      result.begin = FoldActive(Op::kMin, begin, mask_);
      mask = Intersect(mask, Apply(Op::kLe, begin, result.var));
    } else {
      result.begin = begin;
    }
    if (IsVarying(end)) {
      result.end = FoldActive(Op::kMax, end, mask_);
      mask = Intersect(mask, Apply(Op::kLt, result.var, end));
    } else {
      result.end = end;
    }
    result.body = EmitUnder(mask, loop.body);
    out.push_back(std::move(result));
  }

  void Emit(Allocate allocate, Block& out) {
    for (Expr& factor : allocate.factors) {
      factor = Lanes(factor);
      factor = IsVarying(factor) ? FoldActive(Op::kMax, factor, mask_) : factor;
    }
    allocate.factors.push_back(context_.Index(lanes_));
    if (ElementCount(allocate).value_or(0) *
            Type(allocate.buffer.element).bytes() >
        kMostStackBytes) {
      allocate.memory = Memory::kHeap;
    }
    per_lane_.insert(allocate.buffer.symbol);
    out.push_back(std::move(allocate));
  }

  static void Emit(const Free& free, Block& out) { out.push_back(free); }

  void Emit(Assert check, Block& out) {
    check.condition = Lanes(check.condition);
    for (Expr& value : check.values) {
      value = Lanes(value);
    }
    if (!IsVarying(check.condition) &&
        std::ranges::none_of(check.values, IsVarying)) {
      out.push_back(std::move(check));
      return;
    }
    const Expr failing = Vector(Intersect(mask_, Not(check.condition)));
    Block report;
    const Expr lane = AppendLet("lane", FirstLane(failing), report);
    for (Expr& value : check.values) {
      value = PickLane(value, lane);
    }
    check.condition = context_.Bool(false);
    report.push_back(std::move(check));
    out.push_back(If{AnyLane(failing), std::move(report)});
  }

  void Emit(const Barrier& barrier, Block& out) { out.push_back(barrier); }

  // One hint for each cache line, as far as the offsets show where those are.
  void Emit(Prefetch prefetch, Block& out) {
    const Expr offsets =
        OffsetInLanes(prefetch.symbol, Lanes(prefetch.indices[0]));
    const bool is_ramp = offsets.op() == Op::kRamp;
    int64_t step = IsVarying(offsets) ? 1 : lanes_;
    if (is_ramp && offsets.operand(1).is_const()) {
      const Int128 stride = offsets.operand(1).int_value();
      step = static_cast<int64_t>(
          std::max<Int128>(kCacheLineBytes / Type(prefetch.element).bytes() /
                               std::max(stride, -stride),
                           1));
    }
    for (int64_t lane = 0; lane < lanes_ && lane < kMostPrefetches * step;
         lane += step) {
      if (is_ramp) {
        prefetch.indices[0] = offsets.operand(0) +
                              simplifier_.Simplify(offsets.operand(1) * lane);
      } else {
        prefetch.indices[0] =
            PickLane(offsets, context_.Int(Scalar::kI32, lane));
      }
      out.push_back(prefetch);
    }
  }

  Context& context_;
  Simplifier& simplifier_;
  bool strict_;
  int lanes_;
  Expr mask_;                           // The active lanes. It loads nothing.
  ExprMap<Expr> varying_;               // The variables that are vectors now.
  absl::flat_hash_set<Expr> per_lane_;  // The buffers that each lane has.
  ExprMap<Expr> memo_;
};

class LoopFinder {
 public:
  explicit LoopFinder(const Function& function)
      : function_(function), simplifier_(*function.context) {}

  // Returns whether there was a vector loop in `block`.
  bool Visit(Block& block) {
    const Simplifier::Scope scope(simplifier_);
    bool found = false;
    Block out;
    for (Stmt& stmt : block) {
      if (auto* loop = std::get_if<For>(&stmt)) {
        found |= Visit(*loop, out);
        continue;
      }
      if (auto* branch = std::get_if<If>(&stmt)) {
        found |= VisitAssuming(branch->condition, branch->then_body);
        found |= VisitAssuming(Not(branch->condition), branch->else_body);
      } else if (const auto* let = std::get_if<Let>(&stmt)) {
        Define(*let, simplifier_);
      }
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
    return found;
  }

 private:
  bool VisitAssuming(Expr condition, Block& block) {
    if (block.empty()) {
      return false;
    }
    const Simplifier::Scope scope(simplifier_);
    simplifier_.Assume(condition);
    return Visit(block);
  }

  bool Visit(For& loop, Block& out) {
    bool holds_vector_loop = false;
    {
      const Simplifier::Scope scope(simplifier_);
      AssumeInside(loop, simplifier_);
      holds_vector_loop = Visit(loop.body);
    }
    const bool is_vector = loop.kind == LoopKind::kVector;
    if (is_vector && !holds_vector_loop && Vectorize(loop, out)) {
      return true;
    }
    if (is_vector) {
      loop.kind = LoopKind::kSerial;
    }
    out.push_back(std::move(loop));
    return holds_vector_loop;
  }

  // Returns false if the loop has fewer than two lanes.
  bool Vectorize(For& loop, Block& out) {
    loop.begin = EvaluateOnce(loop.var.name() + ".begin", loop.begin, out);
    loop.end = EvaluateOnce(loop.var.name() + ".end", loop.end, out);
    Expr count = simplifier_.Simplify(TripCount(loop.begin, loop.end));
    if (simplifier_.Prove(Le(loop.max_extent, count))) {
      count = count.context().Index(loop.max_extent);
    }
    const int64_t lanes = count.is_const()
                              ? std::min(count.int_value(), loop.max_extent)
                              : loop.max_extent;
    if (lanes < 2) {
      return false;
    }
    Vectorizer(function_, static_cast<int>(lanes), simplifier_)
        .Run(loop, loop.begin, count, out);
    return true;
  }

  const Function& function_;
  Simplifier simplifier_;
};

}  // namespace

void VectorizeLoops(Function& function) {
  LoopFinder(function).Visit(function.body);
}

}  // namespace heddle
