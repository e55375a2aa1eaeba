#include "heddle/passes/query/enclosure.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/integer_math.h"

namespace heddle::query {
namespace {

// The ends of `f`, which is monotonic in each argument.
template <typename T, typename F>
std::pair<T, T> Extremes(T a0, T a1, T b0, T b1, F f) {
  return std::minmax<T>({f(a0, b0), f(a0, b1), f(a1, b0), f(a1, b1)});
}

template <typename F>
ValueRange Extremes(ValueRange a, ValueRange b, F f) {
  const auto [min, max] = Extremes(a.min, a.max, b.min, b.max, f);
  return {min, max};
}

std::optional<ValueRange> Product(ValueRange a, ValueRange b) {
  bool overflows = false;
  const ValueRange product = Extremes(a, b, [&](Int128 x, Int128 y) {
    Int128 result = 0;
    overflows |= __builtin_mul_overflow(x, y, &result);
    return result;
  });
  const Int128 far = Int128{1} << 126;
  if (overflows || !ValueRange{-far, far - 1}.Contains(product)) {
    return std::nullopt;
  }
  return product;
}

ValueRange Quotient(ValueRange a, ValueRange b) {
  if (b.min > 0 || b.max < 0) {
    return Extremes(a, b, FloorQuotient);
  }
  // The divisors 1 and -1 go furthest, and 0 gives 0.
  const ValueRange by_one = b.max > 0 ? a : ValueRange();
  const ValueRange by_minus_one =
      b.min < 0 ? ValueRange{-a.max, -a.min} : ValueRange();
  return Hull(Hull(by_one, by_minus_one), ValueRange());
}

ValueRange Remainder(ValueRange a, ValueRange b) {
  if (IsOne(b) && b.min != 0) {
    if (const ValueRange q = Quotient(a, b); IsOne(q)) {
      return {a.min - q.min * b.min, a.max - q.min * b.min};
    }
  }
  return Hull(ValueRange{b.min + 1, b.max - 1}, ValueRange());
}

std::optional<ValueRange> Bitwise(Op op, ValueRange a, ValueRange b) {
  if (IsOne(a) && IsOne(b)) {
    const Int128 bits =
        op == Op::kBitAnd ? a.min & b.min
                          : (op == Op::kBitOr ? a.min | b.min : a.min ^ b.min);
    return ValueRange{bits, bits};
  }
  if (IsOne(a) || (!IsOne(b) && b.max > a.max)) {
    std::swap(a, b);
  }
  if (op == Op::kBitAnd && IsOne(b)) {
    if (b.min >= 0 && (b.min & (b.min + 1)) == 0) {
      return Remainder(a, {b.min + 1, b.min + 1});
    }
    if (b.min < 0 && (~b.min & -b.min) == 0) {
      return ValueRange{a.min & b.min, a.max & b.min};
    }
  }
  if (b.min < 0) {
    return std::nullopt;
  }
  if (op == Op::kBitAnd) {
    return ValueRange{0, a.min < 0 ? b.max : std::min(a.max, b.max)};
  }
  // Only the bits that `b` may have can change.
  const Int128 low =
      (Int128{1} << std::bit_width(static_cast<uint64_t>(b.max))) - 1;
  return ValueRange{a.min & ~low, a.max | low};
}

// Before it wraps.
std::optional<ValueRange> Exact(Expr e, ValueRange a, ValueRange b) {
  switch (e.op()) {
    case Op::kCast:
      return a;
    case Op::kAdd:
      return ValueRange{a.min + b.min, a.max + b.max};
    case Op::kSub:
      return ValueRange{a.min - b.max, a.max - b.min};
    case Op::kMul:
      return Product(a, b);
    case Op::kDiv:
      return Quotient(a, b);
    case Op::kMod:
      return Remainder(a, b);
    case Op::kMin:
    case Op::kAnd:
      return Extremes(a, b, [](Int128 x, Int128 y) { return std::min(x, y); });
    case Op::kMax:
    case Op::kOr:
      return Extremes(a, b, [](Int128 x, Int128 y) { return std::max(x, y); });
    case Op::kNeg:
      return ValueRange{-a.max, -a.min};
    case Op::kAbs:
      return ValueRange{std::max({a.min, -a.max, Int128{0}}),
                        std::max(a.max, -a.min)};
    case Op::kNot:
      return ValueRange{1 - a.max, 1 - a.min};
    case Op::kBitNot:
      return ValueRange{~a.max, ~a.min};
    case Op::kShl:
    case Op::kShr:
      if (!ValueRange{0, e.type().bits() - 1}.Contains(b)) {
        return std::nullopt;
      }
      b = {Int128{1} << b.min, Int128{1} << b.max};
      return e.op() == Op::kShl ? Product(a, b) : Quotient(a, b);
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      return Bitwise(e.op(), a, b);
    default:
      return std::nullopt;
  }
}

ValueRange Wrapped(Expr e, const std::optional<ValueRange>& exact) {
  const ValueRange all = ValueRange::Of(e.type());
  if (!exact) {
    return e.range();
  }
  if (all.Contains(*exact)) {
    return *exact;
  }
  const Int128 period = all.max - all.min + 1;
  const Int128 turns = FloorQuotient(exact->min - all.min, period) * period;
  return turns == 0 || exact->max - all.max > turns || e.type().is_bool()
             ? all
             : ValueRange{exact->min - turns, exact->max - turns};
}

template <typename T>
ValueRange Compare(Op op, T a0, T a1, T b0, T b1) {
  const bool apart = a1 < b0 || b1 < a0;
  const bool same = a0 == b1 && a1 == b0;
  switch (op) {
    case Op::kEq:
      return {same, !apart};
    case Op::kNe:
      return {apart, !same};
    case Op::kLt:
      return {a1 < b0, a0 < b1};
    default:
      return {a1 <= b0, a0 <= b1};
  }
}

ValueRange Truncated(const Enclosure& a, Type type) {
  const ValueRange all = ValueRange::Of(type);
  auto convert = [&](double x) {
    return std::clamp(static_cast<Int128>(std::clamp(x, -0x1p65, 0x1p65)),
                      all.min, all.max);
  };
  const ValueRange numbers = {convert(a.low), convert(a.high)};
  return a.may_be_nan ? Hull(numbers, ValueRange()) : numbers;
}

// Rounding is monotonic, so the rounded ends hold the rounded values.
Enclosure Rounded(Type type, long double low, long double high,
                  bool may_be_nan) {
  return {{},
          Enclosure::Float(type, low).low,
          Enclosure::Float(type, high).high,
          may_be_nan || type.bytes() == 2};
}

// Holds the product both rounded and not, since an add may take either.
template <typename T>
Enclosure OutwardProduct(const Enclosure& a, const Enclosure& b) {
  auto toward = [](T end) {
    return [end](double x, double y) -> double {
      const T product = static_cast<T>(x) * static_cast<T>(y);
      const T error = std::fma(static_cast<T>(x), static_cast<T>(y), -product);
      const bool underflows = x != 0 && y != 0 && std::abs(product) < 0x1p-100;
      return underflows || (end > 0 ? error > 0 : error < 0)
                 ? std::nextafter(product, end)
                 : product;
    };
  };
  constexpr T kEnd = std::numeric_limits<T>::infinity();
  return {{},
          Extremes(a.low, a.high, b.low, b.high, toward(-kEnd)).first,
          Extremes(a.low, a.high, b.low, b.high, toward(kEnd)).second,
          a.may_be_nan || b.may_be_nan};
}

Enclosure Arithmetic(Op op, Type type, const Enclosure& a, const Enclosure& b) {
  const bool finite = std::isfinite(a.low) && std::isfinite(a.high) &&
                      std::isfinite(b.low) && std::isfinite(b.high);
  if (!finite || type.bytes() == 2 ||
      (op == Op::kDiv && b.low <= 0 && 0 <= b.high)) {
    return {};
  }
  if (op == Op::kMul) {
    return type == Scalar::kF32 ? OutwardProduct<float>(a, b)
                                : OutwardProduct<double>(a, b);
  }
  const auto [low, high] =
      Extremes(a.low, a.high, b.low, b.high, [op](double x, double y) {
        return op == Op::kDiv ? x / y : x + (op == Op::kAdd ? y : -y);
      });
  return Rounded(type, low, high, a.may_be_nan || b.may_be_nan);
}

Enclosure OfFloats(Expr e, std::span<const Enclosure> operands) {
  const Op op = e.op();
  const Enclosure& a = operands[0];
  const Enclosure& b = operands[operands.size() > 1 ? 1 : 0];
  const bool nan = a.may_be_nan || b.may_be_nan;
  switch (op) {
    case Op::kCast:
      return e.operand(0).type().is_float()
                 ? Rounded(e.type(), a.low, a.high, nan)
                 : Rounded(e.type(), static_cast<long double>(a.whole.min),
                           static_cast<long double>(a.whole.max), false);
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv:
      return Arithmetic(op, e.type(), a, b);
    case Op::kFma:
      return Arithmetic(Op::kAdd, e.type(),
                        Arithmetic(Op::kMul, e.type(), a, b), operands[2]);
    case Op::kMin:
    case Op::kMax:
    case Op::kFmin:
    case Op::kFmax: {
      Enclosure result =
          op == Op::kMin || op == Op::kFmin
              ? Enclosure{{},
                          std::min(a.low, b.low),
                          std::min(a.high, b.high),
                          nan}
              : Enclosure{
                    {}, std::max(a.low, b.low), std::max(a.high, b.high), nan};
      if (op == Op::kFmin || op == Op::kFmax) {
        result = a.may_be_nan ? Hull(result, b) : result;
        result = b.may_be_nan ? Hull(result, a) : result;
      }
      return result;
    }
    case Op::kNeg:
      return {{}, -a.high, -a.low, nan};
    case Op::kAbs:
      return {
          {}, std::max({a.low, -a.high, 0.0}), std::max(a.high, -a.low), nan};
    case Op::kFloor:
      return {{}, std::floor(a.low), std::floor(a.high), nan};
    case Op::kCeil:
      return {{}, std::ceil(a.low), std::ceil(a.high), nan};
    case Op::kRound:
      return {{}, std::nearbyint(a.low), std::nearbyint(a.high), nan};
    case Op::kSqrt:
      return Rounded(e.type(), std::sqrt(std::max(a.low, 0.0)),
                     std::sqrt(std::max(a.high, 0.0)), nan || a.low < 0);
    case Op::kSin:
    case Op::kCos:
    case Op::kTanh:
    case Op::kErf:
      // With room for the error that is allowed in the narrowest type.
      return {{}, -1.0625, 1.0625, true};
    default:
      return {};
  }
}

}  // namespace

Enclosure Enclosure::Any(Expr e) {
  if (!e.type().is_float()) {
    return {e.range()};
  }
  if (!e.is_const() || std::isnan(e.float_value())) {
    return {};
  }
  return {{}, e.float_value(), e.float_value(), false};
}

Enclosure Enclosure::Float(Type type, long double value) {
  if (type.bytes() == 2 || std::isnan(value)) {
    return {};
  }
  const double rounded = type == Scalar::kF32 ? static_cast<float>(value)
                                              : static_cast<double>(value);
  return {{}, rounded, rounded, false};
}

Enclosure Hull(const Enclosure& a, const Enclosure& b) {
  return {Hull(a.whole, b.whole), std::min(a.low, b.low),
          std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

Enclosure Enclose(Expr e, std::span<const Enclosure> operands) {
  if (e.type().is_float()) {
    return OfFloats(e, operands);
  }
  const Enclosure& a = operands.front();
  const Enclosure& b = operands.back();
  const bool compares = IsComparison(e);
  if (!e.operand(0).type().is_float()) {
    return {compares ? Compare(e.op(), a.whole.min, a.whole.max, b.whole.min,
                               b.whole.max)
                     : Wrapped(e, Exact(e, a.whole, b.whole))};
  }
  if (compares && !a.may_be_nan && !b.may_be_nan) {
    return {Compare(e.op(), a.low, a.high, b.low, b.high)};
  }
  return {e.type().is_bool() ? e.range() : Truncated(a, e.type())};
}

bool IsExact(Expr e, ValueRange a, ValueRange b) {
  const std::optional<ValueRange> exact = Exact(e, a, b);
  return exact && ValueRange::Of(e.type()).Contains(*exact);
}

}  // namespace heddle::query
