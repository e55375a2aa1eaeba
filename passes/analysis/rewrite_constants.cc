// Operations on integer and bool constants, as the language defines them.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

// Right modulo 2^64.
std::optional<Int128> Evaluate(Op op, int bits, Int128 a, Int128 b) {
  const bool shifts_out = b < 0 || b >= bits;
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b);
    case Op::kDiv:
      return b == 0 ? 0 : FloorQuotient(a, b);
    case Op::kMod:
      return b == 0 ? 0 : a - FloorQuotient(a, b) * b;
    case Op::kMin:
      return std::min(a, b);
    case Op::kMax:
      return std::max(a, b);
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::max(a, -a);
    case Op::kShl:
      return shifts_out ? 0 : static_cast<uint64_t>(a) << static_cast<int>(b);
    case Op::kShr:
      return a >> (shifts_out ? 64 : static_cast<int>(b));
    case Op::kBitAnd:
      return a & b;
    case Op::kBitOr:
      return a | b;
    case Op::kBitXor:
      return a ^ b;
    case Op::kEq:
      return a == b;
    case Op::kNe:
      return a != b;
    case Op::kLt:
      return a < b;
    case Op::kLe:
      return a <= b;
    case Op::kNot:
      return a == 0;
    case Op::kBitNot:
      return bits == 1 ? 1 - a : ~a;
    default:
      return std::nullopt;
  }
}

Expr FoldCast(Context& context, Type type, Int128 value) {
  if (!type.is_float()) {
    return context.Int(type, static_cast<int64_t>(value));
  }
  // A double holds these exactly, so there is one rounding.
  constexpr Int128 kExact = Int128{1} << 53;
  return -kExact <= value && value <= kExact
             ? context.Float(type, static_cast<double>(value))
             : Expr();
}

}  // namespace

Expr FoldConstants(Expr e) {
  const bool all_constant = std::ranges::all_of(e.operands(), [](Expr operand) {
    return operand.is_const() && !operand.type().is_float();
  });
  if (!all_constant || e.operands().empty() || e.type().is_vector()) {
    return {};
  }
  const Type type = e.operand(0).type();
  const Int128 a = e.operand(0).range().min;
  if (e.op() == Op::kCast) {
    return FoldCast(e.context(), e.type(), a);
  }
  const std::optional<Int128> value =
      Evaluate(e.op(), type.is_bool() ? 1 : type.bits(), a,
               e.operands().back().range().min);
  return value ? e.context().Int(e.type(), static_cast<int64_t>(*value))
               : Expr();
}

}  // namespace heddle
