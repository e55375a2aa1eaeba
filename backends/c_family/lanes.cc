#include "heddle/backends/c_family/lanes.h"

#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>

namespace heddle::c_family {
namespace {

// Masks are taken apart as trees, so only this deep.
constexpr int kDeepestMask = 6;

// With a constant for each, these wrap as the type does.
Expr Plus(Expr a, Expr b) {
  if (a.is_const() && b.is_const()) {
    return a.context().Int(
        a.type(), static_cast<int64_t>(Int128{a.int_value()} + b.int_value()));
  }
  return a.Is(0) ? b : b.Is(0) ? a : a + b;
}

Expr Times(Expr a, Expr b) {
  if (a.is_const() && b.is_const()) {
    return a.context().Int(
        a.type(), static_cast<int64_t>(Int128{a.int_value()} * b.int_value()));
  }
  return a.Is(0) || b.Is(1) ? a : a * b;
}

// How much each lane exceeds the one before, if that is exact and constant.
std::optional<Int128> Slope(Expr e) {
  if (e.op() == Op::kBroadcast) {
    return 0;
  }
  if (e.op() == Op::kRamp && !e.may_wrap() && e.operand(1).is_const()) {
    return e.operand(1).range().min;
  }
  return std::nullopt;
}

Expr FoldAtEnds(bool all, Expr mask, int depth) {
  const Op op = mask.op();
  if (op == Op::kBroadcast) {
    return mask.operand(0);
  }
  if (op == Op::kNot && depth > 0) {
    const Expr opposite = FoldAtEnds(!all, mask.operand(0), depth - 1);
    return opposite ? Not(opposite) : Expr();
  }
  if ((op == Op::kAnd || op == Op::kOr) && depth > 0) {
    const bool distributes = all == (op == Op::kAnd) ||
                             mask.operand(0).op() == Op::kBroadcast ||
                             mask.operand(1).op() == Op::kBroadcast;
    const Expr a = FoldAtEnds(all, mask.operand(0), depth - 1);
    const Expr b = FoldAtEnds(all, mask.operand(1), depth - 1);
    if (!distributes || !a || !b) {
      return {};
    }
    return op == Op::kAnd ? And(a, b) : Or(a, b);
  }
  if (op != Op::kLt && op != Op::kLe) {
    return {};
  }
  const std::optional<Int128> left = Slope(mask.operand(0));
  const std::optional<Int128> right = Slope(mask.operand(1));
  if (!left || !right) {
    return {};
  }
  // The comparison is hardest to meet at one end, and easiest at the other.
  const Expr lane = mask.context().Index(
      (*left > *right) == all ? mask.type().lanes() - 1 : 0);
  auto at_lane = [&](Expr side) {
    return side.op() == Op::kRamp ? SliceRamp(side, lane, 1) : side.operand(0);
  };
  const Expr a = at_lane(mask.operand(0));
  return Binary(op, a, at_lane(mask.operand(1)));
}

}  // namespace

Expr AllLanes(Context& context, int lanes) {
  return context.Number(Type(Scalar::kBool, lanes), 1);
}

Expr Start(Context& context, int lanes) {
  return lanes == 1 ? context.Index(0)
                    : Ramp(context.Index(0), context.Index(1), lanes);
}

Expr LoadAt(Expr pointer, Scalar element, Expr index) {
  return Load(pointer, element, {&index, 1},
              AllLanes(index.context(), index.type().lanes()));
}

Expr NewArray(Context& context, const std::string& name, Type type,
              Block& out) {
  const Expr array = context.NewVar(name, Scalar::kPointer);
  out.push_back(Allocate{
      {array, type.scalar()}, {context.Index(type.lanes())}, Memory::kStack});
  return array;
}

Expr SliceRamp(Expr ramp, Expr first, int width) {
  const Expr stride = ramp.operand(1);
  const Expr steps = first.is_const()
                         ? ramp.context().Int(stride.type(), first.int_value())
                         : Cast(stride.type().scalar(), first);
  const Expr start = ramp.operand(0);
  Expr base = Plus(start, Times(steps, stride));
  if (stride.Is(-1) && !steps.is_const()) {
    base = start.Is(0) ? -steps : start - steps;
  }
  return width == 1 ? base : Ramp(base, stride, width);
}

Expr FoldAtEnds(Op op, Expr mask) {
  return FoldAtEnds(op == Op::kAnd, mask, kDeepestMask);
}

Expr MatchProgression(std::span<const Expr> constants) {
  Context& context = constants[0].context();
  const auto lanes = static_cast<int>(constants.size());
  const int64_t first = constants[0].int_value();
  if (lanes == 1) {
    return context.Index(first);
  }
  // Each value comes `run` times, and differs from the last by `step`.
  int run = 1;
  while (run < lanes && constants[run] == constants[0]) {
    ++run;
  }
  const int64_t step = run < lanes ? constants[run].int_value() - first : 0;
  for (int lane = 0; lane < lanes; ++lane) {
    if (constants[lane].int_value() != first + lane / run * step) {
      return {};
    }
  }
  if (step == 0) {
    return Broadcast(context.Index(first), lanes);
  }
  if (run == 1) {
    return Ramp(context.Index(first), context.Index(step), lanes);
  }
  Expr values = Ramp(context.Index(0), context.Index(1), lanes) / run;
  values = step == 1 ? values : values * step;
  return first == 0 ? values : values + first;
}

}  // namespace heddle::c_family
