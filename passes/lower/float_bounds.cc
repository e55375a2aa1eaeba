#include "heddle/passes/lower/float_bounds.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <vector>

namespace heddle::lower {
namespace {

// Each doubles the corners.
constexpr size_t kMaxInputs = 3;

// The varying nodes of a float expression in which each is used once.
struct Monotone {
  bool Add(Expr e, const Scopes& scopes, const Scope& scope) {
    if (scopes.IsFixed(e, scope)) {
      return true;
    }
    if (e.op() == Op::kCast && !e.operand(0).type().is_float()) {
      inputs.push_back(e);
      return e.operand(0).type() != Scalar::kU64 &&
             inputs.size() <= kMaxInputs && std::ranges::count(inputs, e) == 1;
    }
    if (e.op() == Op::kMin || e.op() == Op::kMax) {
      std::ranges::copy(e.operands(), std::back_inserter(must_be_finite));
    }
    switch (e.op()) {
      case Op::kMul:
      case Op::kDiv:
        if (!scopes.IsFixed(e.operand(1), scope) &&
            (e.op() == Op::kDiv || !scopes.IsFixed(e.operand(0), scope))) {
          return false;
        }
        [[fallthrough]];
      case Op::kAdd:
      case Op::kSub:
      case Op::kMin:
      case Op::kMax:
      case Op::kNeg:
      case Op::kCast:
      case Op::kFloor:
      case Op::kCeil:
      case Op::kRound:
        return std::ranges::all_of(e.operands(), [&](Expr operand) {
          return Add(operand, scopes, scope);
        });
      default:
        return false;
    }
  }

  std::vector<Expr> inputs;  // Casts of integers.
  // Every other operation passes an infinity or a NaN on.
  std::vector<Expr> must_be_finite;
};

}  // namespace

Interval BoundTruncation(Scopes& scopes, Scope& scope, Expr cast) {
  Context& context = scopes.context();
  Monotone monotone = {.must_be_finite = {cast.operand(0)}};
  if (cast.type() == Scalar::kU64 ||
      !monotone.Add(cast.operand(0), scopes, scope) ||
      monotone.inputs.empty()) {
    return {};
  }
  std::vector<Interval> ends;
  Expr runs = context.Bool(true);
  for (Expr input : monotone.inputs) {
    if (!ends.emplace_back(scopes.BoundsAt(scope).Of(
                               Cast(Scalar::kI64, input.operand(0))))
             .is_bounded()) {
      return {};
    }
    runs = And(runs, Le(ends.back().min, ends.back().max));
  }
  Interval hull;
  Expr finite = context.Bool(true);
  for (size_t corner = 0; corner < size_t{1} << ends.size(); ++corner) {
    ExprMap<Expr> at;
    for (size_t i = 0; i < ends.size(); ++i) {
      const Expr input = monotone.inputs[i];
      at[input] = Cast(input.type().scalar(),
                       (corner >> i & 1) != 0 ? ends[i].max : ends[i].min);
    }
    auto evaluate = [&](Expr e) {
      return Rewrite(e, [](Expr) { return Expr(); }, at);
    };
    const Expr value = Cast(Scalar::kI64, evaluate(cast));
    hull.min = hull.min ? Min(hull.min, value) : value;
    hull.max = hull.max ? Max(hull.max, value) : value;
    for (Expr step : monotone.must_be_finite) {
      if (scopes.IsFixed(step, scope)) {
        continue;
      }
      const Expr magnitude = Unary(Op::kAbs, evaluate(step));
      finite = And(finite,
                   Lt(magnitude,
                      context.Float(step.type(),
                                    std::numeric_limits<double>::infinity())));
    }
  }
  // With an infinity on the way, a NaN may lie between the corners. The usual
  // cause is a division by the extent of an empty loop, which needs nothing.
  auto or_else = [&](Expr bound, Int128 limit) {
    return Select(finite, bound,
                  Select(runs, context.Index(static_cast<int64_t>(limit)),
                         context.Index(0)));
  };
  return {or_else(hull.min, cast.range().min),
          or_else(hull.max, cast.range().max)};
}

}  // namespace heddle::lower
