#include "heddle/passes/analysis/corners.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/traverse.h"

namespace heddle {
namespace {

using Access = Accesses::Access;

// What keeps a long chain of funcs from costing more at each stage.
constexpr size_t kMaxNests = 32;
constexpr size_t kMaxAxes = 16;
constexpr int kMaxDepth = 32;
// Each axis whose direction is unknown doubles the corners to try.
constexpr int kMaxUndirected = 4;

bool Contains(const std::vector<Expr>& list, Expr e) {
  return std::ranges::find(list, e) != list.end();
}

// `a and b`, with each conjunct once.
Expr Conjoin(Expr a, Expr b) {
  const std::vector<Expr> known = Flatten(Op::kAnd, a);
  for (Expr conjunct : Flatten(Op::kAnd, b)) {
    a = Contains(known, conjunct) ? a : And(a, conjunct);
  }
  return a;
}

// How a value moves along each axis, a bit for each. It is monotonic along
// every one, but which way may depend on the others and on the sizes.
struct Slopes {
  uint32_t may_rise = 0;
  uint32_t may_fall = 0;
  uint32_t bends = 0;  // Where it may not be linear.

  uint32_t moves() const { return may_rise | may_fall; }
  uint32_t undirected() const { return may_rise & may_fall; }
  Slopes Negated() const { return {may_fall, may_rise, bends}; }
  Slopes Bent() const { return {may_rise, may_fall, moves()}; }
};

class SlopeFinder {
 public:
  SlopeFinder(std::span<const Corners::Axis> axes, IndexValues& values,
              Simplifier& simplifier)
      : values_(values), simplifier_(simplifier) {
    for (size_t i = 0; i < axes.size(); ++i) {
      memo_[axes[i].var] = Slopes{.may_rise = uint32_t{1} << i};
    }
  }

  // None if `e` may not be monotonic, or depends on more than the axes.
  std::optional<Slopes> Of(Expr e) {
    if (const auto found = memo_.find(e); found != memo_.end()) {
      return found->second;
    }
    const std::optional<Slopes> slopes =
        values_.IsFixed(e) ? Slopes() : OfOperation(e);
    return memo_[e] = slopes;
  }

 private:
  std::optional<Slopes> OfOperation(Expr e) {
    if (e.operands().empty() || e.Has(Expr::kTouchesMemory) ||
        !e.type().is_integer() || e.may_wrap() ||
        !e.operand(0).type().is_integer()) {
      return std::nullopt;
    }
    const Expr left = e.operand(0);
    const Expr right = e.operands().back();
    const std::optional<Slopes> a = Of(left);
    const std::optional<Slopes> b = Of(right);
    if (!a || !b) {
      return std::nullopt;
    }
    const bool by_fixed = b->moves() == 0;
    switch (e.op()) {
      case Op::kCast:
        return a;
      case Op::kNeg:
        return a->Negated();
      case Op::kAdd:
        return Join(*a, *b, 0);
      case Op::kSub:
        return Join(*a, b->Negated(), 0);
      case Op::kMul:
        return Join(Scaled(*a, right), Scaled(*b, left),
                    a->moves() & b->moves());
      case Op::kMin:
      case Op::kMax:
        return Join(a->Bent(), b->Bent(), 0);
      case Op::kDiv:
        return by_fixed ? std::optional(Scaled(*a, right).Bent())
                        : std::nullopt;
      case Op::kShl:
        return right.is_const() ? a : std::nullopt;
      case Op::kShr:
        return right.is_const() ? std::optional(a->Bent()) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  // Two parts that move along one axis must be linear, or move the same way.
  static std::optional<Slopes> Join(const Slopes& a, const Slopes& b,
                                    uint32_t bends) {
    const Slopes both = {a.may_rise | b.may_rise, a.may_fall | b.may_fall,
                         a.bends | b.bends | bends};
    if ((a.moves() & b.moves() & both.bends & both.undirected()) != 0) {
      return std::nullopt;
    }
    return both;
  }

  Slopes Scaled(const Slopes& slopes, Expr factor) {
    if (slopes.moves() == 0 || simplifier_.Prove(Le(0, factor))) {
      return slopes;
    }
    if (simplifier_.Prove(Le(factor, 0))) {
      return slopes.Negated();
    }
    return {slopes.moves(), slopes.moves(), slopes.bends};
  }

  IndexValues& values_;
  Simplifier& simplifier_;
  ExprMap<std::optional<Slopes>> memo_;
};

}  // namespace

std::optional<std::vector<Corners::Reach>> Corners::Of(size_t stage,
                                                       const Access& access,
                                                       size_t d) {
  if (uses_.empty()) {
    FindUses();
  }
  const Uses uses = Through(stage, access);
  if (!uses.is_known) {
    return std::nullopt;
  }
  std::vector<Reach> reaches;
  for (const Nest& nest : uses.nests) {
    const std::optional<Reach> reach = ReachOf(nest, nest.point[d]);
    if (!reach) {
      return std::nullopt;
    }
    const auto same = std::ranges::find(reaches, reach->when, &Reach::when);
    if (same == reaches.end()) {
      reaches.push_back(*reach);
    } else {
      same->least = simplifier_.Simplify(Min(same->least, reach->least));
      same->greatest =
          simplifier_.Simplify(Max(same->greatest, reach->greatest));
    }
  }
  return reaches;
}

void Corners::FindUses() {
  const std::vector<Accesses::Stage>& stages = accesses_.stages();
  uses_.resize(stages.size());
  uses_[0].nests.push_back({.when = context_.Bool(true)});
  for (size_t s = 0; s < stages.size(); ++s) {
    if (accesses_.IsUpdate(s)) {
      // What an update overwrites is not demanded of the stage before it.
      uses_[s + 1].is_known = !stages[s].Overwrites();
      Include(uses_[s], uses_[s + 1]);
    }
    for (const Access& call : stages[s].accesses) {
      if (call.is_call() && call.reads) {
        Include(Through(s, call), uses_[accesses_.Callee(s, call)]);
      }
    }
  }
}

void Corners::Include(const Uses& more, Uses& uses) {
  uses.is_known = uses.is_known && more.is_known;
  for (size_t i = 0; i < more.nests.size() && uses.is_known; ++i) {
    const Nest& nest = more.nests[i];
    // Axes that the point does not use make no difference to it.
    if (std::ranges::none_of(uses.nests, [&](const Nest& old) {
          return old.when == nest.when && old.point == nest.point;
        })) {
      uses.nests.push_back(nest);
    }
    uses.is_known = uses.nests.size() <= kMaxNests;
  }
}

Corners::Uses Corners::Through(size_t stage, const Access& access) {
  const std::optional<Nest> own =
      uses_[stage].is_known ? NestOf(access.scope.guard) : std::nullopt;
  if (!own) {
    return {.is_known = false};
  }
  const std::vector<Expr>& indices = accesses_.stages()[stage].indices;
  Uses uses;
  for (const Nest& outer : uses_[stage].nests) {
    ExprMap<Expr> arguments;
    for (size_t d = 0; d < indices.size(); ++d) {
      if (indices[d]) {
        arguments[indices[d]] = outer.point[d];
      }
    }
    Nest nest = {.when = Conjoin(outer.when, own->when), .axes = outer.axes};
    nest.axes.insert(nest.axes.end(), own->axes.begin(), own->axes.end());
    int depth = nest.when.depth();
    for (Expr index : access.indices) {
      const Expr value = Substitute(index, arguments);
      depth = std::max(depth, value.depth());
      // So that the paths through a stencil of stencils coincide.
      const bool is_plain = !value.Has(Expr::kTouchesMemory | Expr::kHasReduce);
      nest.point.push_back(is_plain ? simplifier_.Simplify(value) : value);
    }
    if (depth > kMaxDepth || nest.axes.size() > kMaxAxes) {
      return {.is_known = false};
    }
    uses.nests.push_back(std::move(nest));
  }
  return uses;
}

// None unless `guard` is fixed conditions and loops with fixed bounds.
std::optional<Corners::Nest> Corners::NestOf(Expr guard) {
  IndexValues& values = accesses_.values();
  Nest nest = {.when = context_.Bool(true)};
  std::vector<Expr> constraints;
  for (Expr var : FreeVars(guard)) {
    const Accesses::Loop* loop = accesses_.LoopOf(var);
    if (loop == nullptr) {
      continue;
    }
    const auto& [index, begin, end, step, reverse] = loop->range;
    Expr last = end - 1;
    if (!step.Is(1)) {
      const Expr distance = last - begin;
      if (distance.may_wrap()) {
        return std::nullopt;
      }
      last = last - distance % step;
    }
    if (!values.IsFixed(begin) || !values.IsFixed(last)) {
      return std::nullopt;
    }
    nest.axes.push_back({var, begin, last});
    constraints.insert(constraints.end(), loop->constraints.begin(),
                       loop->constraints.end());
  }
  for (Expr conjunct : Flatten(Op::kAnd, guard)) {
    if (values.IsFixed(conjunct)) {
      nest.when = Conjoin(nest.when, conjunct);
    } else if (!Contains(constraints, conjunct)) {
      return std::nullopt;
    }
  }
  return nest;
}

std::optional<Corners::Reach> Corners::ReachOf(const Nest& nest, Expr index) {
  const Simplifier::Scope scope(simplifier_);
  simplifier_.Assume(nest.when);
  const std::optional<Slopes> slopes =
      SlopeFinder(nest.axes, accesses_.values(), simplifier_).Of(index);
  if (!slopes || std::popcount(slopes->undirected()) > kMaxUndirected) {
    return std::nullopt;
  }
  // `lasts` has a bit for each axis that is at its last value.
  auto corner = [&](uint32_t lasts) {
    ExprMap<Expr> values;
    for (size_t i = 0; i < nest.axes.size(); ++i) {
      const Axis& axis = nest.axes[i];
      values[axis.var] = (lasts >> i & 1) != 0 ? axis.last : axis.first;
    }
    return simplifier_.Simplify(Substitute(index, values));
  };
  const uint32_t free = slopes->undirected();
  const uint32_t falling = slopes->may_fall & ~free;
  const uint32_t rising = slopes->may_rise & ~free;
  Reach reach = {nest.when, corner(falling), corner(rising)};
  for (uint32_t some = free; some != 0; some = (some - 1) & free) {
    reach.least =
        simplifier_.Simplify(Min(reach.least, corner(falling | some)));
    reach.greatest =
        simplifier_.Simplify(Max(reach.greatest, corner(rising | some)));
  }
  return reach;
}

}  // namespace heddle
