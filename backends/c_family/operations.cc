#include "heddle/backends/c_family/operations.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/absl_log.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/half.h"

namespace heddle::c_family {
namespace {

using enum Scalar;

Code Convert(Unit& unit, Type to, const Code& a) {
  return a.type == to ? a
                      : Prefix(absl::StrCat("(", unit.TypeName(to), ")"), a,
                               Promoted(to));
}

// C's usual conversions, of types that are promoted already.
Type Common(Type a, Type b) {
  for (const Scalar widest : {kU64, kI64, kU32}) {
    if (a == widest || b == widest) {
      return widest;
    }
  }
  return a.is_bool() ? b : a;
}

Code Number(std::string text, Type type) {
  const bool is_negative = text.starts_with('-');
  return {std::move(text), type,
          is_negative ? Precedence::kUnary : Precedence::kPrimary};
}

// Without a suffix, a decimal number has the first signed type that holds it.
Code SignedLiteral(int64_t value) {
  const Type type = std::in_range<int32_t>(value) ? kI32 : kI64;
  if (value == ValueRange::Of(type).min) {
    return {absl::StrCat(value + 1, " - 1"), type, Precedence::kSum};
  }
  return Number(absl::StrCat(value), type);
}

Code FloatLiteral(Unit& unit, Type type, double value) {
  if (!std::isfinite(value)) {
    const Code special =
        Number(absl::StrCat(std::signbit(value) ? "-" : "",
                            std::isnan(value) ? "NAN" : "INFINITY"),
               type == kF64 ? kF32 : type);
    return Convert(unit, type, special);
  }
  char digits[32];  // The fewest that read back as the same number.
  const std::to_chars_result end =
      type == kF64
          ? std::to_chars(digits, std::end(digits), value)
          : std::to_chars(digits, std::end(digits), static_cast<float>(value));
  std::string text(digits, end.ptr);
  if (text.find_first_of(".e") == std::string::npos) {
    text += ".0";
  }
  if (type == kF64) {
    unit.TypeName(type);  // The dialect may have to enable it.
    return Number(std::move(text), type);
  }
  return Number(text + "f", type);
}

// Spells one node.
class Speller {
 public:
  Speller(Unit& unit, Expr e, std::span<const Code> operands)
      : unit_(unit), e_(e), type_(e.type()), operands_(operands) {}

  Code Spell() {
    switch (e_.op()) {
      case Op::kCast:
        return SpellCast();
      case Op::kEq:
        return Operator("==", kBool);
      case Op::kNe:
        return Operator("!=", kBool);
      case Op::kLt:
        return Operator("<", kBool);
      case Op::kLe:
        return Operator("<=", kBool);
      case Op::kNot:
        return Prefix("!", Operand(0), kBool);
      case Op::kSelect: {
        const Code a = Operand(1);
        const Code b = Operand(2);
        return Conditional(Operand(0), a, b, Common(a.type, b.type));
      }
      default:
        break;
    }
    if (type_.is_bool()) {
      return Operator(e_.op() == Op::kAnd || e_.op() == Op::kMin ? "&&" : "||",
                      kBool);
    }
    return type_.is_float() ? SpellFloat() : SpellInteger();
  }

 private:
  Code Operand(int i) const {
    return Finish(unit_, e_.operand(i).type(), operands_[i]);
  }

  Code Operator(std::string_view op, Type result) const {
    return Infix(Operand(0), op, Operand(1), result);
  }

  // Calls the function for `on` with all the operands.
  Code Apply(std::string_view name, Type on, Type result) const {
    Code arguments[3];
    for (int i = 0; i < std::ssize(operands_); ++i) {
      arguments[i] = Operand(i);
    }
    return Call(unit_.Function(name, on), {arguments, operands_.size()},
                result);
  }

  Code SpellFloat() const {
    const Type work = IsHalf(type_) ? kF32 : type_;
    switch (e_.op()) {
      // These give one of the type's own values, which needs no rounding.
      case Op::kNeg:
        return Prefix("-", Operand(0), type_);
      case Op::kAbs:
        return Apply("fabs", work, type_);
      case Op::kRound:
        return Apply("rint", work, type_);
      case Op::kFloor:
      case Op::kCeil:
      case Op::kMin:
      case Op::kMax:
      case Op::kFmin:
      case Op::kFmax:
        return Apply(OpName(e_.op()), work, type_);
      // For these and sqrt, an f32 has so many more digits than a half that
      // rounding twice is the same as rounding once.
      case Op::kAdd:
        return Operator("+", work);
      case Op::kSub:
        return Operator("-", work);
      case Op::kMul:
        return Operator("*", work);
      case Op::kDiv:
        return Operator("/", work);
      case Op::kFma:
        return Apply(IsHalf(type_) ? "odd_fma" : "fma", work, work);
      default:
        return Apply(OpName(e_.op()), work, work);
    }
  }

  Code SpellInteger() const {
    switch (e_.op()) {
      case Op::kAdd:
        return Ring("+");
      case Op::kSub:
        return Ring("-");
      case Op::kMul:
        return Ring("*");
      case Op::kNeg:
        return Negation();
      case Op::kDiv:
      case Op::kMod:
        return Division();
      case Op::kShl:
      case Op::kShr:
        return Shift();
      case Op::kMin:
      case Op::kMax:
        return Apply(OpName(e_.op()), Narrowest(), Narrowest());
      case Op::kAbs:
        return e_.operand(0).range().min >= 0
                   ? Operand(0)
                   : Wrapped(Apply("abs", Narrowest(), Narrowest()));
      case Op::kBitAnd:
        return Bitwise("&");
      case Op::kBitOr:
        return Bitwise("|");
      case Op::kBitXor:
        return Bitwise("^");
      case Op::kBitNot: {
        const Code a = Operand(0);
        const Code flipped = Prefix("~", a, a.type);
        return type_.is_unsigned() ? Convert(unit_, type_, flipped) : flipped;
      }
      default:
        ABSL_LOG(FATAL) << OpName(e_.op()) << " of " << type_.ToString();
    }
  }

  // The narrowest promoted type that holds the operands and the result.
  Type Narrowest() const {
    return IsSmallIndex(e_) && std::ranges::all_of(e_.operands(), IsSmallIndex)
               ? kI32
               : Promoted(type_);
  }

  // Arithmetic on 8 and 16 bits happens in 32, and is cut back.
  Code Wrapped(const Code& result) const {
    return type_.bits() < 32 && e_.may_wrap() ? Convert(unit_, type_, result)
                                              : result;
  }

  // Whether it must be unsigned, since a signed overflow is undefined.
  bool Overflows() const {
    return e_.may_wrap() && (type_.bits() >= 32 || type_ == kU16);
  }

  // The type that +, - and * need at least.
  Type RingType() const {
    if (Overflows()) {
      return UnsignedOf(Promoted(type_));
    }
    return IsSmallIndex(e_) ? kI32 : Promoted(type_);
  }

  // What wraps anyway can take an operand that is unfinished.
  Code RingOperand(int i) const {
    return Overflows() ? operands_[i] : Operand(i);
  }

  Code Ring(std::string_view op) const {
    Code a = RingOperand(0);
    Code b = RingOperand(1);
    if (op != "*" && b.precedence == Precedence::kUnary &&
        e_.operand(1).is_const()) {
      op = op == "+" ? "-" : "+";
      b = Number(b.text.substr(1), b.type);
    }
    const Type given = Common(a.type, b.type);
    const Type work = Common(RingType(), given);
    if (given != work) {
      Code& widened = e_.operand(0).is_const() ? b : a;
      widened = Convert(unit_, work, widened);
    }
    return Wrapped(Infix(a, op, b, work));
  }

  Code Negation() const {
    const Code a = RingOperand(0);
    const Type work = Common(RingType(), a.type);
    return Wrapped(Prefix("-", Convert(unit_, work, a), work));
  }

  Code Bitwise(std::string_view op) const {
    const Code a = Operand(0);
    const Code b = Operand(1);
    return Infix(a, op, b, Common(a.type, b.type));
  }

  Code Division() const {
    const bool is_div = e_.op() == Op::kDiv;
    const ValueRange divisor = e_.operand(1).range();
    // Shifts and masks round down, whatever the dividend's sign.
    if (divisor.min == divisor.max && divisor.min > 0 &&
        divisor.min <= std::numeric_limits<int32_t>::max() &&
        std::has_single_bit(static_cast<uint32_t>(divisor.min))) {
      const auto power = static_cast<uint32_t>(divisor.min);
      const Code a = Operand(0);
      return is_div ? Infix(a, ">>", SignedLiteral(std::countr_zero(power)),
                            a.type)
                    : Infix(a, "&", SignedLiteral(power - 1), a.type);
    }
    const Type work = Narrowest();
    if (e_.operand(0).range().min < 0 || divisor.min <= 0) {
      return Wrapped(Apply(OpName(e_.op()), work, work));
    }
    // Dividing in 64 bits is slow enough to be worth a cast.
    const Code a = work == kI32 ? Convert(unit_, work, Operand(0)) : Operand(0);
    const Code b = work == kI32 ? Convert(unit_, work, Operand(1)) : Operand(1);
    return Infix(a, is_div ? "/" : "%", b, Common(a.type, b.type));
  }

  Code Shift() const {
    const Type full = Promoted(type_);
    const ValueRange count = e_.operand(1).range();
    if (count.min < 0 || count.max >= type_.bits()) {
      return Wrapped(Apply(OpName(e_.op()), full, full));
    }
    const Code a = Operand(0);
    const bool is_left = e_.op() == Op::kShl;
    Type work = count.max < 32 && IsSmallIndex(e_) ? a.type : full;
    if (is_left && (e_.may_wrap() || e_.range().min < 0)) {
      work = UnsignedOf(full);
    }
    const Code shifted =
        Infix(Convert(unit_, work, a), is_left ? "<<" : ">>", Operand(1), work);
    return type_.bits() < 32 && work == kU32 ? Convert(unit_, type_, shifted)
                                             : shifted;
  }

  Code SpellCast() const {
    const Type from = e_.operand(0).type();
    if (type_.is_bool()) {
      return from.is_bool() ? Operand(0)
                            : Infix(Operand(0), "!=", {"0"}, kBool);
    }
    if (type_.is_float()) {
      return from.is_float() ? FloatToFloat(from) : IntegerToFloat(from);
    }
    if (from.is_float()) {
      return FloatToInteger(IsHalf(from) ? kF32 : from);
    }
    if (e_.may_wrap()) {
      return Convert(unit_, type_,
                     type_.bits() <= from.bits() ? operands_[0] : Operand(0));
    }
    Code a = Operand(0);
    a.type = a.type.is_bool() ? kI32 : a.type;
    return a.type == kI32 && Promoted(type_).is_signed()
               ? a
               : Convert(unit_, type_, a);
  }

  Code FloatToFloat(Type from) const {
    if (from == kF64 && IsHalf(type_)) {
      return Apply("odd_float", kF64, kF32);
    }
    Code a = Operand(0);
    a.type = IsHalf(from) ? kF32 : from;
    return IsHalf(type_) ? a : Convert(unit_, type_, a);
  }

  Code IntegerToFloat(Type from) const {
    const Expr integer = e_.operand(0);
    // An f32 holds all that is finite as an f16, but bf16 has its whole range.
    constexpr Int128 kExact = 1 << 24;
    if (type_ == kBf16 &&
        !ValueRange{-kExact, kExact}.Contains(integer.range())) {
      return Apply("odd_float", from.is_signed() ? kI64 : kU64, kF32);
    }
    return Convert(
        unit_, IsHalf(type_) ? kF32 : type_,
        IsSmallIndex(integer) ? Convert(unit_, kI32, Operand(0)) : Operand(0));
  }

  Code FloatToInteger(Type from) const {
    const ValueRange all = ValueRange::Of(type_);
    auto integer = [&](Int128 value) {
      return Literal(unit_,
                     e_.context().Int(type_, static_cast<int64_t>(value)))
          .text;
    };
    auto real = [&](Int128 power_of_two) {
      return FloatLiteral(unit_, from, static_cast<double>(power_of_two)).text;
    };
    const std::string to = type_.ToString();
    const std::string symbol =
        absl::StrCat("saturate_", to, "_from_", from.ToString());
    unit_.Define(
        symbol, from,
        absl::StrCat(
            "$", to, " $F($T x) {\n  if (x >= ", real(all.max + 1), ") return ",
            integer(all.max), ";\n  if (x <= ", real(all.min), ") return ",
            integer(all.min), ";\n  return x != x ? 0 : ($", to, ")x;\n}"));
    return Call(symbol, {{Operand(0)}}, Promoted(type_));
  }

  Unit& unit_;
  Expr e_;
  Type type_;
  std::span<const Code> operands_;
};

}  // namespace

bool IsSmallIndex(Expr e) {
  return e.type() == kI64 && ValueRange::Of(kI32).Contains(e.range());
}

Type Promoted(Type type) {
  return type.is_integer() && !type.is_vector() && type.bits() < 32 ? kI32
                                                                    : type;
}

Code Literal(Unit& unit, Expr constant) {
  const Type type = constant.type();
  if (type.is_float()) {
    return FloatLiteral(unit, type, constant.float_value());
  }
  if (type.is_bool()) {
    return {constant.Is(0) ? "false" : "true", type};
  }
  if (Promoted(type).is_signed()) {
    return SignedLiteral(constant.int_value());
  }
  return {absl::StrCat(static_cast<uint64_t>(constant.int_value()),
                       type == kU64 ? unit.dialect().style().u64_suffix : "u"),
          type};
}

std::string StoredLiteral(Unit& unit, Expr constant) {
  if (!IsHalf(constant.type())) {
    return Literal(unit, constant).text;
  }
  const double value = constant.float_value();
  return absl::StrCat(
      "0x", absl::Hex(constant.type() == kF16 ? Float16(value).bits()
                                              : BFloat16(value).bits()));
}

Code Operate(Unit& unit, Expr e, std::span<const Code> operands) {
  return Speller(unit, e, operands).Spell();
}

Code Finish(Unit& unit, Type type, Code code) {
  if (type.is_signed() && code.type.is_unsigned()) {
    return Convert(unit, type, code);
  }
  if (IsHalf(type) && code.type != type) {
    return Call(unit.Function("round", type), {&code, 1}, type);
  }
  return code;
}

Code ToStorage(Unit& unit, Scalar element, Code value) {
  return IsHalf(element)
             ? Call(unit.Function("encode", element), {&value, 1}, kI32)
             : Finish(unit, element, std::move(value));
}

Code FromStorage(Unit& unit, Scalar element, Code stored) {
  if (element == kBool) {
    return Infix(stored, "!=", {"0"}, kBool);
  }
  if (IsHalf(element)) {
    return Call(unit.Function("decode", element), {&stored, 1}, element);
  }
  stored.type = Promoted(element);
  return stored;
}

}  // namespace heddle::c_family
