// Operations on integer and bool constants, as the language defines them.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/passes/analysis/fold_integers.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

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
      FoldIntegers(e.op(), type.is_bool() ? 1 : type.bits(), a,
                   e.operands().back().range().min);
  return value ? e.context().Int(e.type(), static_cast<int64_t>(*value))
               : Expr();
}

}  // namespace heddle
