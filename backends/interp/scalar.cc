#include "heddle/backends/interp/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace heddle::interp {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A 16-bit IEEE format.
struct HalfFormat {
  static HalfFormat Of(Type type) {
    return type == Scalar::kF16 ? HalfFormat{10, 15} : HalfFormat{7, 127};
  }
  int infinity() const { return (2 * bias + 1) << fraction_bits; }

  int fraction_bits;
  int bias;
};

// Rounds to nearest even.
uint16_t EncodeHalf(HalfFormat format, double x) {
  const int sign = std::signbit(x) ? 0x8000 : 0;
  int magnitude = format.infinity();
  if (std::isnan(x)) {
    magnitude |= 1 << (format.fraction_bits - 1);
  } else if (x == 0) {
    magnitude = 0;
  } else if (std::ilogb(x) <= format.bias) {
    const int exponent = std::max(std::ilogb(x), 1 - format.bias);
    const double units = std::nearbyint(
        std::ldexp(std::abs(x), format.fraction_bits - exponent));
    // The hidden bit, and any carry, add to the exponent field.
    magnitude = ((exponent + format.bias - 1) << format.fraction_bits) +
                static_cast<int>(units);
  }
  return static_cast<uint16_t>(sign | magnitude);
}

double DecodeHalf(HalfFormat format, uint16_t bits) {
  const int magnitude = bits & 0x7FFF;
  double x = magnitude == format.infinity() ? kInfinity : kNan;
  if (magnitude < format.infinity()) {
    const int field = std::max(magnitude >> format.fraction_bits, 1);
    x = std::ldexp(magnitude - ((field - 1) << format.fraction_bits),
                   field - format.bias - format.fraction_bits);
  }
  return (bits & 0x8000) != 0 ? -x : x;
}

Value Round(Type type, double x) {
  if (type == Scalar::kF64) {
    return Value::Float(x);
  }
  if (type == Scalar::kF32) {
    return Value::Float(static_cast<float>(x));
  }
  const HalfFormat format = HalfFormat::Of(type);
  return Value::Float(DecodeHalf(format, EncodeHalf(format, x)));
}

// Rounds `nearest + error` to odd, where `nearest` is its nearest double. That
// rounds to a narrower type as the exact number would.
double RoundToOdd(double nearest, double error) {
  const bool is_odd = (std::bit_cast<uint64_t>(nearest) & 1) != 0;
  if (error == 0 || is_odd || !std::isfinite(nearest)) {
    return nearest;
  }
  return std::nextafter(nearest, error > 0 ? kInfinity : -kInfinity);
}

Value Wrap(Type type, uint64_t bits) {
  switch (type.scalar()) {
    case Scalar::kBool:
      return {bits & 1};
    case Scalar::kI8:
      return Value::Int(static_cast<int8_t>(bits));
    case Scalar::kI16:
      return Value::Int(static_cast<int16_t>(bits));
    case Scalar::kI32:
      return Value::Int(static_cast<int32_t>(bits));
    case Scalar::kU8:
      return {bits & 0xFF};
    case Scalar::kU16:
      return {bits & 0xFFFF};
    case Scalar::kU32:
      return {bits & 0xFFFFFFFF};
    default:
      return {bits};
  }
}

// The quotient and the remainder, before they wrap.
std::pair<uint64_t, uint64_t> DivideIntegers(Type type, Value a, Value b) {
  if (b.bits == 0) {
    return {0, 0};
  }
  if (!type.is_signed()) {
    return {a.bits / b.bits, a.bits % b.bits};
  }
  if (b.as_int() == -1) {
    return {0 - a.bits, 0};
  }
  const int64_t quotient = a.as_int() / b.as_int();
  const int64_t remainder = a.as_int() % b.as_int();
  if (remainder != 0 && (remainder < 0) != (b.as_int() < 0)) {
    return {quotient - 1, remainder + b.as_int()};
  }
  return {quotient, remainder};
}

Value ApplyToIntegers(Op op, Type type, Value a, Value b) {
  auto less = [type](Value x, Value y) {
    return type.is_signed() ? x.as_int() < y.as_int() : x.bits < y.bits;
  };
  switch (op) {
    case Op::kAdd:
      return Wrap(type, a.bits + b.bits);
    case Op::kSub:
      return Wrap(type, a.bits - b.bits);
    case Op::kMul:
      return Wrap(type, a.bits * b.bits);
    case Op::kDiv:
      return Wrap(type, DivideIntegers(type, a, b).first);
    case Op::kMod:
      return Wrap(type, DivideIntegers(type, a, b).second);
    case Op::kMin:
      return less(a, b) ? a : b;
    case Op::kMax:
      return less(a, b) ? b : a;
    case Op::kNeg:
      return Wrap(type, 0 - a.bits);
    case Op::kAbs:
      return less(a, {}) ? Wrap(type, 0 - a.bits) : a;
    // Values are extended to 64 bits, so a count from the type's width to 63
    // needs no care. A negative count is a huge one in `bits`.
    case Op::kShl:
      return b.bits < 64 ? Wrap(type, a.bits << b.bits) : Value{};
    case Op::kShr:
      if (type.is_signed()) {
        return Value::Int(a.as_int() >> std::min<uint64_t>(b.bits, 63));
      }
      return {b.bits < 64 ? a.bits >> b.bits : 0};
    case Op::kBitAnd:
    case Op::kAnd:
      return {a.bits & b.bits};
    case Op::kBitOr:
    case Op::kOr:
      return {a.bits | b.bits};
    case Op::kBitXor:
      return {a.bits ^ b.bits};
    case Op::kBitNot:
    case Op::kNot:
      return Wrap(type, ~a.bits);
    case Op::kEq:
      return Value::Bool(a == b);
    case Op::kNe:
      return Value::Bool(a != b);
    case Op::kLt:
      return Value::Bool(less(a, b));
    case Op::kLe:
      return Value::Bool(!less(b, a));
    default:
      ABSL_LOG(FATAL) << OpName(op) << " of " << type.ToString();
  }
}

// NumPy's `//` and `%`, which it works out in float for the 16-bit types.
template <typename T>
double DivideFloats(Op op, T a, T b) {
  T remainder = std::fmod(a, b);
  if (b == 0) {
    return op == Op::kMod ? remainder : a / b;
  }
  T quotient = (a - remainder) / b;
  if (remainder == 0) {
    remainder = std::copysign(T{0}, b);
  } else if ((remainder < 0) != (b < 0)) {
    remainder += b;
    quotient -= 1;
  }
  if (op == Op::kMod) {
    return remainder;
  }
  if (quotient == 0) {
    return std::copysign(T{0}, a / b);
  }
  const T below = std::floor(quotient);
  return quotient - below > T{0.5} ? below + 1 : below;
}

// T is wider than the result's type.
template <typename T>
double MathFunction(Op op, T a, T b) {
  switch (op) {
    case Op::kRsqrt:
      return static_cast<double>(1 / std::sqrt(a));
    case Op::kExp:
      return static_cast<double>(std::exp(a));
    case Op::kLog:
      return static_cast<double>(std::log(a));
    case Op::kPow:
      // glibc's powl takes an exponent of -2^63 for a positive one when the
      // base is zero or infinite. Those results are exact in any precision.
      return a == 0 || std::isinf(a)
                 ? std::pow(static_cast<double>(a), static_cast<double>(b))
                 : static_cast<double>(std::pow(a, b));
    case Op::kSin:
      return static_cast<double>(std::sin(a));
    case Op::kCos:
      return static_cast<double>(std::cos(a));
    case Op::kTanh:
      return static_cast<double>(std::tanh(a));
    case Op::kErf:
      return static_cast<double>(std::erf(a));
    default:
      ABSL_LOG(FATAL) << OpName(op) << " of a float";
  }
}

Value FusedMultiplyAdd(Type type, double a, double b, double c) {
  if (type == Scalar::kF64) {
    return Value::Float(std::fma(a, b, c));
  }
  // The product is exact, and Knuth's two-sum gives the sum's error.
  const double product = a * b;
  const double sum = product + c;
  const double part = sum - product;
  return Round(type, RoundToOdd(sum, (product - (sum - part)) + (c - part)));
}

// A double has over twice the digits of each narrower type, so `+ - * / sqrt`
// rounded to double and then to that type are rounded correctly.
Value ApplyToFloats(Op op, Type type, double a, double b, double c) {
  const bool is_double = type == Scalar::kF64;
  switch (op) {
    case Op::kAdd:
      return Round(type, a + b);
    case Op::kSub:
      return Round(type, a - b);
    case Op::kMul:
      return Round(type, a * b);
    case Op::kDiv:
      return Round(type, a / b);
    case Op::kSqrt:
      return Round(type, std::sqrt(a));
    case Op::kFma:
      return FusedMultiplyAdd(type, a, b, c);
    case Op::kMod:
    case Op::kFloorDiv:
      return Round(type, is_double ? DivideFloats(op, a, b)
                                   : DivideFloats(op, static_cast<float>(a),
                                                  static_cast<float>(b)));
    case Op::kMin:
      return Value::Float(std::isnan(a) || a < b ? a : b);
    case Op::kMax:
      return Value::Float(std::isnan(a) || a > b ? a : b);
    case Op::kFmin:
      return Value::Float(std::isnan(b) || a < b ? a : b);
    case Op::kFmax:
      return Value::Float(std::isnan(b) || a > b ? a : b);
    case Op::kNeg:
      return Value::Float(-a);
    case Op::kAbs:
      return Value::Float(std::abs(a));
    case Op::kFloor:
      return Value::Float(std::floor(a));
    case Op::kCeil:
      return Value::Float(std::ceil(a));
    case Op::kRound:
      return Value::Float(std::nearbyint(a));
    case Op::kEq:
      return Value::Bool(a == b);
    case Op::kNe:
      return Value::Bool(a != b);
    case Op::kLt:
      return Value::Bool(a < b);
    case Op::kLe:
      return Value::Bool(a <= b);
    default:
      return Round(type, is_double ? MathFunction<long double>(op, a, b)
                                   : MathFunction<double>(op, a, b));
  }
}

Value FloatToInteger(Type to, double x) {
  if (std::isnan(x)) {
    return {};
  }
  // Where the greatest value is no double, it rounds up.
  if (x >= static_cast<double>(Exact(to, Greatest(to)))) {
    return Greatest(to);
  }
  if (x <= static_cast<double>(Least(to).as_int())) {
    return Least(to);
  }
  return to.is_signed() ? Value::Int(static_cast<int64_t>(x))
                        : Value{static_cast<uint64_t>(x)};
}

Value IntegerToFloat(Type from, Type to, Value a) {
  const double nearest = from.is_signed() ? static_cast<double>(a.as_int())
                                          : static_cast<double>(a.bits);
  if (to == Scalar::kF64 || std::abs(nearest) < 0x1p53) {
    return Round(to, nearest);
  }
  const Int128 error = Exact(from, a) - static_cast<Int128>(nearest);
  return Round(to, RoundToOdd(nearest, static_cast<double>(error)));
}

template <typename T>
T Get(const std::byte* address) {
  T x;
  std::memcpy(&x, address, sizeof(x));
  return x;
}

template <typename T>
void Put(T x, std::byte* address) {
  std::memcpy(address, &x, sizeof(x));
}

}  // namespace

Value Convert(Type from, Type to, Value a) {
  if (to.is_bool()) {
    return Value::Bool(from.is_float() ? a.as_float() != 0 : a.as_bool());
  }
  if (from.is_float()) {
    return to.is_float() ? Round(to, a.as_float())
                         : FloatToInteger(to, a.as_float());
  }
  return to.is_float() ? IntegerToFloat(from, to, a) : Wrap(to, a.bits);
}

Value Apply(Op op, Type type, Value a, Value b, Value c) {
  if (op == Op::kSelect) {
    return a.as_bool() ? b : c;
  }
  return type.is_float()
             ? ApplyToFloats(op, type, a.as_float(), b.as_float(), c.as_float())
             : ApplyToIntegers(op, type, a, b);
}

Value Least(Type type) {
  if (type.is_float()) {
    return Value::Float(-kInfinity);
  }
  return {type.is_signed() ? ~uint64_t{0} << (type.bits() - 1) : 0};
}

Value Greatest(Type type) {
  return type.is_float() ? Value::Float(kInfinity)
                         : Wrap(type, ~Least(type).bits);
}

Int128 Exact(Type type, Value a) {
  return type.is_signed() ? Int128{a.as_int()} : Int128{a.bits};
}

Value LoadValue(Type type, const std::byte* address) {
  switch (type.scalar()) {
    case Scalar::kBool:
      return Value::Bool(Get<uint8_t>(address) != 0);
    case Scalar::kI8:
    case Scalar::kU8:
      return Wrap(type, Get<uint8_t>(address));
    case Scalar::kI16:
    case Scalar::kU16:
      return Wrap(type, Get<uint16_t>(address));
    case Scalar::kI32:
    case Scalar::kU32:
      return Wrap(type, Get<uint32_t>(address));
    case Scalar::kF16:
    case Scalar::kBf16:
      return Value::Float(
          DecodeHalf(HalfFormat::Of(type), Get<uint16_t>(address)));
    case Scalar::kF32:
      return Value::Float(Get<float>(address));
    default:
      return {Get<uint64_t>(address)};
  }
}

void StoreValue(Type type, Value a, std::byte* address) {
  switch (type.scalar()) {
    case Scalar::kBool:
    case Scalar::kI8:
    case Scalar::kU8:
      return Put(static_cast<uint8_t>(a.bits), address);
    case Scalar::kI16:
    case Scalar::kU16:
      return Put(static_cast<uint16_t>(a.bits), address);
    case Scalar::kI32:
    case Scalar::kU32:
      return Put(static_cast<uint32_t>(a.bits), address);
    case Scalar::kF16:
    case Scalar::kBf16:
      return Put(EncodeHalf(HalfFormat::Of(type), a.as_float()), address);
    case Scalar::kF32:
      return Put(static_cast<float>(a.as_float()), address);
    default:
      return Put(a.bits, address);
  }
}

std::string ToString(Type type, Value a) {
  if (type.is_bool()) {
    return a.as_bool() ? "true" : "false";
  }
  if (type.is_float()) {
    return absl::StrFormat("%.*g", type == Scalar::kF64 ? 17 : 9, a.as_float());
  }
  return type.is_signed() ? absl::StrCat(a.as_int()) : absl::StrCat(a.bits);
}

}  // namespace heddle::interp
