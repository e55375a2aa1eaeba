#include "heddle/frontend/literal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/log/absl_check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/floor_division.h"

namespace heddle::frontend {
namespace {

// Integer literals lie strictly between this and its negation, so that sums and
// negations of them cannot overflow.
constexpr Int128 kBound = Int128{1} << 126;

absl::Status Overflow(const Location& location) {
  return ErrorAt(location,
                 "this compile-time integer passes the limit of 126 bits");
}

// Keeps a trace of the bits that a double drops, so that rounding the result to
// a narrower float is as rounding `value` once.
double RoundToOdd(Int128 value) {
  Int128 magnitude = value < 0 ? -value : value;
  int exponent = 0;
  for (; magnitude >> 53 != 0; ++exponent) {
    magnitude = magnitude >> 1 | (magnitude & 1);
  }
  const double result = std::ldexp(static_cast<double>(magnitude), exponent);
  return value < 0 ? -result : result;
}

Int128 Saturate(double value, const ValueRange& range) {
  if (std::isnan(value)) {
    return 0;
  }
  return std::clamp(static_cast<Int128>(std::clamp(value, -0x1p65, 0x1p65)),
                    range.min, range.max);
}

// The least magnitude that rounds to infinity.
double OverflowThreshold(Type type) {
  switch (type.scalar()) {
    case Scalar::kF16:
      return 0x1.ffep15;
    case Scalar::kBf16:
      return 0x1.ffp127;
    case Scalar::kF32:
      return 0x1.ffffffp127;
    default:
      return INFINITY;
  }
}

template <typename T>
bool Compare(Op op, T a, T b) {
  switch (op) {
    case Op::kEq:
      return a == b;
    case Op::kNe:
      return a != b;
    case Op::kLt:
      return a < b;
    default:
      return a <= b;
  }
}

Int128 Multiply(Int128 a, Int128 b) {
  const bool overflows = a != 0 && (b < 0 ? -b : b) > kBound / (a < 0 ? -a : a);
  return overflows ? kBound : a * b;
}

// Nothing if `op` is one on floats. A result may pass kBound.
std::optional<Int128> FoldIntegers(Op op, Int128 a, Int128 b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return Multiply(a, b);
    case Op::kDiv:
    case Op::kFloorDiv:
      return b == 0 ? 0 : FloorQuotient(a, b);
    case Op::kMod:
      return b == 0 ? 0 : a - FloorQuotient(a, b) * b;
    case Op::kMin:
    case Op::kFmin:
      return std::min(a, b);
    case Op::kMax:
    case Op::kFmax:
      return std::max(a, b);
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return a < 0 ? -a : a;
    case Op::kShl:
      return b < 0 ? 0 : Multiply(a, Int128{1} << std::min<Int128>(b, 126));
    case Op::kShr:
      return a >> (b < 0 ? 127 : std::min<Int128>(b, 127));
    case Op::kBitAnd:
      return a & b;
    case Op::kBitOr:
      return a | b;
    case Op::kBitXor:
      return a ^ b;
    case Op::kBitNot:
      return ~a;
    case Op::kFloor:
    case Op::kCeil:
    case Op::kRound:
      return a;
    default:
      return std::nullopt;
  }
}

double FloatMod(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) {
    return std::copysign(0.0, b);
  }
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// The quotient that goes with FloatMod, which floor(a / b) may miss by one.
double FloatFloorDiv(double a, double b) {
  if (b == 0) {
    return a / b;
  }
  const double rest = std::fmod(a, b);
  const bool borrows = rest != 0 && (rest < 0) != (b < 0);
  const double quotient = std::round((a - rest) / b) - (borrows ? 1 : 0);
  return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

double FoldFloats(Op op, double a, double b, double c) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return a / b;
    case Op::kFloorDiv:
      return FloatFloorDiv(a, b);
    case Op::kMod:
      return FloatMod(a, b);
    case Op::kMin:
      return std::isnan(b) ? b : std::min(a, b);
    case Op::kMax:
      return std::isnan(b) ? b : std::max(a, b);
    case Op::kFmin:
      return std::fmin(a, b);
    case Op::kFmax:
      return std::fmax(a, b);
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::abs(a);
    case Op::kFloor:
      return std::floor(a);
    case Op::kCeil:
      return std::ceil(a);
    case Op::kRound:
      return std::nearbyint(a);
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kRsqrt:
      return 1 / std::sqrt(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kPow:
      return std::pow(a, b);
    case Op::kSin:
      return std::sin(a);
    case Op::kCos:
      return std::cos(a);
    case Op::kTanh:
      return std::tanh(a);
    case Op::kErf:
      return std::erf(a);
    default:
      ABSL_CHECK(op == Op::kFma) << OpName(op) << " of float literals";
      return std::fma(a, b, c);
  }
}

// Nothing if `digits` are none of that base. The result may pass kBound.
std::optional<Int128> ParseDigits(std::string_view digits, size_t base) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  Int128 value = 0;
  for (const char c : digits) {
    const size_t digit = kDigits.find(c);
    if (digit >= base) {
      return std::nullopt;
    }
    value = std::min(Multiply(value, base) + digit, kBound);
  }
  return digits.empty() ? std::nullopt : std::optional(value);
}

}  // namespace

Literal Literal::Of(Expr constant) {
  if (constant.type().is_float()) {
    return Float(constant.float_value());
  }
  if (constant.type() == Scalar::kU64) {
    return Integer(static_cast<uint64_t>(constant.int_value()));
  }
  return constant.type().is_bool() ? Bool(constant.Is(1))
                                   : Integer(constant.int_value());
}

std::string Literal::ToString() const {
  if (is_bool()) {
    return integer != 0 ? "true" : "false";
  }
  if (is_float()) {
    char buffer[32];
    const std::string text(buffer,
                           std::to_chars(buffer, std::end(buffer), real).ptr);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string text;
  for (Int128 rest = integer < 0 ? -integer : integer;
       rest != 0 || text.empty(); rest /= 10) {
    text.insert(text.begin(), static_cast<char>('0' + rest % 10));
  }
  return integer < 0 ? "-" + text : text;
}

bool Literal::Fits(Type type) const {
  if (type.is_float()) {
    const double value = is_float() ? real : RoundToOdd(integer);
    return !std::isfinite(value) || std::abs(value) < OverflowThreshold(type);
  }
  return !is_float() && ValueRange::Of(type).Contains({integer, integer});
}

Expr Literal::CastTo(Context& context, Type type) const {
  if (type.is_bool()) {
    return context.Bool(ToDouble() != 0);
  }
  if (type.is_float()) {
    const bool rounds_twice = !is_float() && type != Scalar::kF64;
    return context.Float(type, rounds_twice ? RoundToOdd(integer) : ToDouble());
  }
  return context.Int(
      type, static_cast<int64_t>(
                is_float() ? Saturate(real, ValueRange::Of(type)) : integer));
}

absl::StatusOr<Literal> ParseNumber(std::string_view text,
                                    const Location& location) {
  std::string plain = absl::AsciiStrToLower(text);
  std::erase(plain, '_');
  const std::string_view digits = plain;
  std::optional<Int128> integer = ParseDigits(digits, 10);
  if (digits.starts_with("0x") || digits.starts_with("0b")) {
    integer = ParseDigits(digits.substr(2), digits[1] == 'x' ? 16 : 2);
  }
  if (integer) {
    if (*integer >= kBound) {
      return Overflow(location);
    }
    return Literal::Integer(*integer);
  }
  double real = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, real);
  if (stop != end) {
    Diagnostic diagnostic(location,
                          absl::StrCat("`", text, "` is not a number"));
    if (absl::ascii_isalpha(*stop) && *stop != 'x' && *stop != 'e') {
      diagnostic.Help(
          "a literal has no suffix, and a name starts with a letter");
    }
    return diagnostic.status();
  }
  if (error != std::errc()) {
    return ErrorAt(location,
                   absl::StrCat("`", text, "` is beyond the range of f64"));
  }
  return Literal::Float(real);
}

absl::StatusOr<Literal> Fold(Op op, std::span<const Literal> operands,
                             const Location& location) {
  const Literal& a = operands.front();
  const Literal& b = operands[operands.size() > 1 ? 1 : 0];
  const bool exact = std::ranges::none_of(operands, &Literal::is_float);
  if (Op::kEq <= op && op <= Op::kLe) {
    return Literal::Bool(exact ? Compare(op, a.integer, b.integer)
                               : Compare(op, a.ToDouble(), b.ToDouble()));
  }
  if (const std::optional<Int128> integer =
          exact ? FoldIntegers(op, a.integer, b.integer) : std::nullopt) {
    if (*integer <= -kBound || kBound <= *integer) {
      return Overflow(location);
    }
    return Literal::Integer(*integer);
  }
  return Literal::Float(
      FoldFloats(op, a.ToDouble(), b.ToDouble(), operands.back().ToDouble()));
}

}  // namespace heddle::frontend
