#include "heddle/backends/opencl/source/vectors.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/unit.h"

namespace heddle::opencl {
namespace {

using c_family::Call;
using c_family::Code;
using c_family::Unit;

constexpr int kWidest = 16;

// What comparing vectors of `type` gives, and selecting among them takes.
Type MaskFor(Type type) {
  const int bytes = type.is_bool() ? 4 : type.bytes();
  return {bytes == 8   ? Scalar::kI64
          : bytes == 4 ? Scalar::kI32
          : bytes == 2 ? Scalar::kI16
                       : Scalar::kI8,
          type.lanes()};
}

// As in convert_int4_sat(a) and as_uint4(a).
Code Recast(Unit& unit, std::string_view how, Type to, const Code& a,
            std::string_view mode = "") {
  const std::string name = unit.TypeName(to);
  return name == unit.TypeName(a.type)
             ? Code{a.text, to, a.precedence}
             : c_family::Call(absl::StrCat(how, name, mode), {&a, 1}, to);
}

Code Splat(Unit& unit, Type type, const Code& scalar) {
  return {absl::StrCat("(", unit.TypeName(type), ")(", scalar.text, ")"), type,
          c_family::Precedence::kUnary};
}

std::string_view OperatorOf(Op op) {
  switch (op) {
    case Op::kAdd:
      return "+";
    case Op::kSub:
    case Op::kNeg:
      return "-";
    case Op::kMul:
      return "*";
    case Op::kDiv:
      return "/";
    case Op::kMod:
      return "%";
    case Op::kShl:
      return "<<";
    case Op::kShr:
      return ">>";
    case Op::kBitAnd:
    case Op::kAnd:
      return "&";
    case Op::kBitOr:
    case Op::kOr:
      return "|";
    case Op::kBitXor:
      return "^";
    case Op::kBitNot:
    case Op::kNot:
      return "~";
    case Op::kEq:
      return "==";
    case Op::kNe:
      return "!=";
    case Op::kLt:
      return "<";
    case Op::kLe:
      return "<=";
    default:
      return "";
  }
}

Code ApplyOperator(Unit& unit, Expr e, std::span<const Code> operands) {
  const Type type = e.type();
  const std::string_view op = OperatorOf(e.op());
  // Signed lanes may no more overflow than a signed scalar.
  const bool wraps = type.is_signed() && (e.may_wrap() || e.op() == Op::kShl);
  const Type work = wraps ? c_family::UnsignedOf(type) : operands[0].type;
  const Code a = Recast(unit, "as_", work, operands[0]);
  if (operands.size() == 1) {
    return Recast(unit, "as_", type, Prefix(op, a, work));
  }
  const Code b = Recast(unit, "as_", work, operands[1]);
  return type.is_bool()
             ? Recast(unit, "convert_", type, Infix(a, op, b, MaskFor(work)))
             : Recast(unit, "as_", type, Infix(a, op, b, work));
}

// Saturating should make a NaN 0, but in Oclgrind it does not.
Code WithoutNans(Unit& unit, const Code& a) {
  const std::string symbol = "nan_to_zero_" + a.type.ToString();
  unit.Define(symbol, a.type, "$T $F($T a) { return a == a ? a : ($T)(0); }");
  return Call(symbol, {&a, 1}, a.type);
}

Code SpellRamp(Unit& unit, Expr ramp, const Code& base, const Code& stride) {
  const Type type = ramp.type();
  // The product alone may overflow where the sum does not.
  const Type work = c_family::UnsignedOf(type);
  Code numbers = {"0"};
  for (int lane = 1; lane < type.lanes(); ++lane) {
    absl::StrAppend(&numbers.text, ", ", lane);
  }
  Code lanes = Splat(unit, work, numbers);
  if (!ramp.operand(1).Is(1)) {
    lanes = Infix(lanes, "*", Splat(unit, work, stride), work);
  }
  if (!ramp.operand(0).Is(0)) {
    lanes = Infix(Splat(unit, work, base), "+", lanes, work);
  }
  return Recast(unit, "as_", type, lanes);
}

class NativeVectors final : public c_family::Vectors {
 public:
  int Width(int lanes) const override {
    return std::min(lanes & -lanes, kWidest);
  }

  bool Has(Expr e) const override {
    const Type type = e.type();
    if (c_family::IsHalf(type)) {
      return false;
    }
    switch (e.op()) {
      case Op::kLoad:
        return !type.is_bool();
      case Op::kCast:
        return !type.is_bool() && !e.operand(0).type().is_bool();
      // True is -1, which is less than false.
      case Op::kLt:
      case Op::kLe:
      case Op::kMin:
      case Op::kMax:
        return !e.operand(0).type().is_bool();
      case Op::kDiv:
      case Op::kMod:
        return type.is_float() ? e.op() == Op::kDiv
                               : e.operand(0).range().min >= 0 &&
                                     e.operand(1).range().min > 0;
      case Op::kShl:
      case Op::kShr:
        return ValueRange{0, type.bits() - 1}.Contains(e.operand(1).range());
      // In PoCL 7.1, one huge lane of a floatN spoils these in the small ones.
      case Op::kSin:
      case Op::kCos:
      case Op::kFloorDiv:
        return false;
      default:
        return true;
    }
  }

  Code Operate(Unit& unit, Expr e,
               std::span<const Code> operands) const override {
    const Type type = e.type();
    const Code& a = operands[0];
    auto call = [&](std::string_view name) {
      return Call(unit.Function(name, type), operands, type);
    };
    switch (e.op()) {
      case Op::kBroadcast:
        return Splat(
            unit, type,
            type.is_bool() ? Conditional(a, {"-1"}, {"0"}, a.type) : a);
      case Op::kRamp:
        return SpellRamp(unit, e, a, operands[1]);
      case Op::kCast:
        return a.type.is_float() && !type.is_float()
                   ? Recast(unit, "convert_", type, WithoutNans(unit, a),
                            "_sat")
                   : Recast(unit, "convert_", type, a);
      case Op::kSelect:
        return Conditional(Recast(unit, "convert_", MaskFor(type), a),
                           operands[1], operands[2], type);
      case Op::kAbs:
        // That of integers is unsigned.
        return type.is_float()
                   ? call("fabs")
                   : Recast(unit, "as_", type,
                            Call("abs", operands, c_family::UnsignedOf(type)));
      case Op::kRound:
        return call("rint");
      default:
        return OperatorOf(e.op()).empty() ? call(OpName(e.op()))
                                          : ApplyOperator(unit, e, operands);
    }
  }

  Code Load(Type type, const Code& address) const override {
    return {absl::StrCat("vload", type.lanes(), "(0, ", address.text, ")"),
            type};
  }

  std::string Store(const Code& value, const Code& address) const override {
    return absl::StrCat("vstore", value.type.lanes(), "(", value.text, ", 0, ",
                        address.text, ")");
  }
};

}  // namespace

const c_family::Vectors& OpenClVectors() {
  static const absl::NoDestructor<NativeVectors> vectors;
  return *vectors;
}

}  // namespace heddle::opencl
