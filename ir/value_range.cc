// The constant range that each integer node caches.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "heddle/ir/expr.h"
#include "heddle/ir/floor_division.h"

namespace heddle {
namespace {

// Beyond every type, and far from the ends of Int128.
constexpr Int128 kHuge = Int128{1} << 100;

ValueRange Hull(ValueRange a, ValueRange b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

Int128 Multiply(Int128 a, Int128 b) {
  auto magnitude = [](Int128 v) { return v < 0 ? -v : v; };
  if (a != 0 && magnitude(b) > kHuge / magnitude(a)) {
    return (a < 0) == (b < 0) ? kHuge : -kHuge;
  }
  return a * b;
}

// For an operation that is monotonic in each operand.
ValueRange Corners(ValueRange a, ValueRange b, Int128 (*f)(Int128, Int128)) {
  const auto [min, max] = std::minmax(
      {f(a.min, b.min), f(a.min, b.max), f(a.max, b.min), f(a.max, b.max)});
  return {min, max};
}

ValueRange Quotient(ValueRange a, ValueRange b) {
  if (b.min > 0 || b.max < 0) {
    return Corners(a, b, FloorQuotient);
  }
  ValueRange result = {0, 0};
  if (b.max > 0) {
    result = Hull(result, Corners(a, {1, b.max}, FloorQuotient));
  }
  if (b.min < 0) {
    result = Hull(result, Corners(a, {b.min, -1}, FloorQuotient));
  }
  return result;
}

ValueRange Remainder(ValueRange a, ValueRange b) {
  ValueRange result = {std::min<Int128>(b.min + 1, 0),
                       std::max<Int128>(b.max - 1, 0)};
  if (a.min >= 0) {
    result.max = std::min(result.max, a.max);
  }
  return result;
}

ValueRange Shift(Expr e, ValueRange a, ValueRange count) {
  if (count.min < 0 || count.max >= e.type().bits()) {
    return e.op() == Op::kShr ? Hull(a, {0, 0}) : ValueRange{-kHuge, kHuge};
  }
  const ValueRange factor = {Int128{1} << count.min, Int128{1} << count.max};
  return Corners(a, factor, e.op() == Op::kShr ? FloorQuotient : Multiply);
}

ValueRange Bitwise(Expr e, ValueRange a, ValueRange b) {
  if (a.min >= 0 && b.min >= 0) {
    if (e.op() == Op::kBitAnd) {
      return {0, std::min(a.max, b.max)};
    }
    const int bits = std::bit_width(static_cast<uint64_t>(a.max | b.max));
    return {0, (Int128{1} << bits) - 1};
  }
  if (e.op() == Op::kBitAnd && (a.min >= 0 || b.min >= 0)) {
    return {0, a.min >= 0 ? a.max : b.max};
  }
  return ValueRange::Of(e.type());
}

// Holds a float unless it is NaN.
struct FloatRange {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  bool is_finite() const { return std::isfinite(min) && std::isfinite(max); }
};

// Widens `range` by what rounding to `type` can add. Rounding keeps the sign.
FloatRange Rounded(FloatRange range, Type type) {
  const bool half = type.bytes() == 2;
  const double error = half ? 0x1p-8 : 0x1p-23;
  const double largest = half ? 6e4 : 1e30;
  auto raise = [&](double v) {
    if (v > largest) {
      return std::numeric_limits<double>::infinity();
    }
    v = std::max(v, -largest);
    return v > 0 ? v + v * error + 1e-7 : std::min(v - v * error + 1e-7, 0.0);
  };
  return {-raise(-range.min), raise(range.max)};
}

// Floats are not worth a cache: only their casts to integers ask, and only a
// few operations deep.
FloatRange FloatRangeOf(Expr e, int depth) {
  if (!e.type().is_float()) {
    return {static_cast<double>(e.range().min),
            static_cast<double>(e.range().max)};
  }
  if (e.is_const()) {
    const double value = e.float_value();
    return std::isnan(value) ? FloatRange() : FloatRange{value, value};
  }
  auto of = [&](int i) {
    return depth == 0 ? FloatRange() : FloatRangeOf(e.operand(i), depth - 1);
  };
  switch (e.op()) {
    case Op::kBroadcast:
      return of(0);
    case Op::kCast:
      return Rounded(of(0), e.type());
    case Op::kFloor:
    case Op::kCeil:
    case Op::kRound: {
      const FloatRange a = of(0);
      auto apply = [&](double v) {
        return e.op() == Op::kRound  ? std::nearbyint(v)
               : e.op() == Op::kCeil ? std::ceil(v)
                                     : std::floor(v);
      };
      return {apply(a.min), apply(a.max)};
    }
    case Op::kMin:
    case Op::kMax:
    case Op::kSelect: {
      const int first = e.op() == Op::kSelect ? 1 : 0;
      const FloatRange a = of(first);
      const FloatRange b = of(first + 1);
      return {
          e.op() == Op::kMax ? std::max(a.min, b.min) : std::min(a.min, b.min),
          e.op() == Op::kMin ? std::min(a.max, b.max) : std::max(a.max, b.max)};
    }
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv: {
      const FloatRange b = of(1);
      const FloatRange a = b.is_finite() ? of(0) : b;
      if (!a.is_finite() || (e.op() == Op::kDiv && b.min <= 0 && 0 <= b.max)) {
        return {};
      }
      auto apply = [&](double x, double y) {
        if (e.op() == Op::kAdd || e.op() == Op::kSub) {
          return e.op() == Op::kAdd ? x + y : x - y;
        }
        return e.op() == Op::kMul ? x * y : x / y;
      };
      const auto [min, max] =
          std::minmax({apply(a.min, b.min), apply(a.min, b.max),
                       apply(a.max, b.min), apply(a.max, b.max)});
      return Rounded({min, max}, e.type());
    }
    default:
      return {};
  }
}

// A cast truncates and saturates, and NaN gives 0.
ValueRange Truncation(Expr value, ValueRange all) {
  constexpr int kDepth = 6;
  const FloatRange range = FloatRangeOf(value, kDepth);
  auto convert = [&](double v) {
    return std::clamp(static_cast<Int128>(std::clamp(v, -0x1p70, 0x1p70)),
                      all.min, all.max);
  };
  return Hull({convert(range.min), convert(range.max)}, {0, 0});
}

}  // namespace

ValueRange ValueRange::Of(Type type) {
  if (!type.is_integer()) {
    return {0, 1};
  }
  const Int128 count = Int128{1} << type.bits();
  return type.is_signed() ? ValueRange{-count / 2, count / 2 - 1}
                          : ValueRange{0, count - 1};
}

ValueRange Context::ExactRange(Expr e) {
  const ValueRange all = ValueRange::Of(e.type());
  if (e.is_const()) {
    const Int128 value = e.type().is_unsigned()
                             ? Int128{static_cast<uint64_t>(e.int_value())}
                             : Int128{e.int_value()};
    return {value, value};
  }
  if (e.type().is_bool()) {
    return all;
  }
  const ValueRange a = e.operand(0).range();
  const ValueRange b = e.operands().size() > 1 ? e.operand(1).range() : a;
  switch (e.op()) {
    case Op::kCast:
      return e.operand(0).type().is_float() ? Truncation(e.operand(0), all) : a;
    case Op::kAdd:
      return {a.min + b.min, a.max + b.max};
    case Op::kSub:
      return {a.min - b.max, a.max - b.min};
    case Op::kMul:
      return Corners(a, b, Multiply);
    case Op::kDiv:
      return Quotient(a, b);
    case Op::kMod:
      return Remainder(a, b);
    case Op::kMin:
      return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Op::kMax:
      return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Op::kNeg:
      return {-a.max, -a.min};
    case Op::kAbs:
      return {std::max<Int128>({a.min, -a.max, 0}), std::max(-a.min, a.max)};
    case Op::kShl:
    case Op::kShr:
      return Shift(e, a, b);
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      return Bitwise(e, a, b);
    case Op::kSelect:
      return Hull(b, e.operand(2).range());
    case Op::kRamp: {
      const ValueRange steps = Corners(b, {0, e.type().lanes() - 1}, Multiply);
      return {a.min + steps.min, a.max + steps.max};
    }
    case Op::kBroadcast:
    case Op::kShuffle:
      return a;
    default:
      return all;
  }
}

}  // namespace heddle
