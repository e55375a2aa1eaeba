#include "heddle/passes/loop/lanes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/fold_integers.h"

namespace heddle {
namespace {

constexpr int64_t kLongestStride = int64_t{1} << 32;
// Keeps ConstantLanes, which walks a tree, cheap.
constexpr int kDeepestConstant = 6;

// If no lane of `mask` can be set unless the first (or last) is: that lane.
Expr DecidingLane(Expr mask, bool first) {
  const int64_t lane = first ? 0 : mask.type().lanes() - 1;
  Expr result = mask.context().Bool(true);
  for (Expr part : Flatten(Op::kAnd, mask)) {
    if (part.op() == Op::kBroadcast) {
      result = And(result, part.operand(0));
      continue;
    }
    if (part.op() != Op::kLt && part.op() != Op::kLe) {
      return {};
    }
    const std::optional<Line> a = MatchLine(part.operand(0));
    const std::optional<Line> b = MatchLine(part.operand(1));
    if (!a || !b || (first ? a->stride < b->stride : a->stride > b->stride)) {
      return {};
    }
    auto at_lane = [&](const Line& line) {
      const int64_t distance = lane * line.stride;
      return distance == 0 ? line.base : line.base + distance;
    };
    const Expr left = at_lane(*a);
    result = And(result, Binary(part.op(), left, at_lane(*b)));
  }
  return result;
}

}  // namespace

Expr Widen(Expr e, int lanes) { return IsVarying(e) ? e : Broadcast(e, lanes); }

Expr LaneNumbers(Context& context, Scalar type, int lanes) {
  const Expr zero = context.Int(type, 0);
  return Ramp(zero, context.Int(type, 1), lanes);
}

Expr Intersect(Expr a, Expr b) {
  if (IsAllTrue(a) || IsAllTrue(b) || a == b) {
    return IsAllTrue(a) ? b : a;
  }
  const int lanes = std::max(a.type().lanes(), b.type().lanes());
  const Expr left = Widen(a, lanes);
  return And(left, Widen(b, lanes));
}

Expr AnyLane(Expr mask) {
  if (!IsVarying(mask)) {
    return mask;
  }
  for (const bool first : {true, false}) {
    if (const Expr lane = DecidingLane(mask, first)) {
      return lane;
    }
  }
  return FoldLanes(Op::kOr, mask);
}

Expr Identity(Context& context, Op op, Type type) {
  const bool is_greatest = op == Op::kMin || op == Op::kAnd;
  if (op == Op::kMul) {
    return context.Number(type, 1);
  }
  if (type.is_float()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    // Adding +0.0 would change -0.0.
    return op == Op::kAdd
               ? context.Float(type, -0.0)
               : context.Float(type, is_greatest ? kInfinity : -kInfinity);
  }
  const ValueRange all = ValueRange::Of(type);
  return op == Op::kAdd
             ? context.Int(type, 0)
             : context.Int(
                   type, static_cast<int64_t>(is_greatest ? all.max : all.min));
}

Expr FoldActive(Op op, Expr vector, Expr mask) {
  if (IsAllTrue(mask)) {
    return FoldLanes(op, vector);
  }
  const int lanes = vector.type().lanes();
  const Expr identity =
      Broadcast(Identity(vector.context(), op, vector.type().element()), lanes);
  return FoldLanes(op, Select(Widen(mask, lanes), vector, identity));
}

Expr FirstLane(Expr mask) {
  return FoldActive(
      Op::kMin, LaneNumbers(mask.context(), Scalar::kI32, mask.type().lanes()),
      mask);
}

Expr LastLane(Expr mask) {
  return FoldActive(
      Op::kMax, LaneNumbers(mask.context(), Scalar::kI32, mask.type().lanes()),
      mask);
}

Expr PickLane(Expr vector, Expr lane) {
  if (!IsVarying(vector)) {
    return vector;
  }
  if (lane.is_const()) {
    return Shuffle(vector, {{static_cast<int>(lane.int_value())}});
  }
  const int lanes = vector.type().lanes();
  const Expr numbers = LaneNumbers(vector.context(), Scalar::kI32, lanes);
  return FoldActive(vector.type().is_bool() ? Op::kOr : Op::kAdd, vector,
                    Eq(numbers, Broadcast(lane, lanes)));
}

std::optional<Line> MatchLine(Expr vector) {
  if (vector.op() == Op::kBroadcast && vector.type().is_integer()) {
    return Line{vector.operand(0), 0};
  }
  if (vector.op() == Op::kRamp && !vector.may_wrap() &&
      vector.operand(1).is_const() &&
      ValueRange{-kLongestStride, kLongestStride}.Contains(
          vector.operand(1).range())) {
    return Line{vector.operand(0), vector.operand(1).int_value()};
  }
  return std::nullopt;
}

std::optional<std::vector<int64_t>> ConstantLanes(Expr vector) {
  if (vector.newest_var() != 0 || vector.depth() > kDeepestConstant ||
      vector.may_wrap() || vector.type().scalar() != Scalar::kI64) {
    return std::nullopt;
  }
  if (const std::optional<Line> line = MatchLine(vector)) {
    if (!line->base.is_const()) {
      return std::nullopt;
    }
    std::vector<int64_t> lanes(vector.type().lanes());
    for (int i = 0; i < vector.type().lanes(); ++i) {
      lanes[i] = line->base.int_value() + i * line->stride;
    }
    return lanes;
  }
  if (vector.op() < Op::kAdd || vector.op() > Op::kMax) {
    return std::nullopt;
  }
  std::optional<std::vector<int64_t>> a = ConstantLanes(vector.operand(0));
  const std::optional<std::vector<int64_t>> b =
      ConstantLanes(vector.operand(1));
  if (!a || !b) {
    return std::nullopt;
  }
  for (size_t i = 0; i < a->size(); ++i) {
    const std::optional<Int128> lane =
        FoldIntegers(vector.op(), 64, (*a)[i], (*b)[i]);
    if (!lane) {
      return std::nullopt;
    }
    (*a)[i] = static_cast<int64_t>(*lane);
  }
  return a;
}

}  // namespace heddle
