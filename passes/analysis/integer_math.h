// Exact arithmetic on constants, and the constants that nodes hold.

#ifndef HEDDLE_PASSES_ANALYSIS_INTEGER_MATH_H_
#define HEDDLE_PASSES_ANALYSIS_INTEGER_MATH_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/ir/expr.h"

namespace heddle {

inline bool FitsIndex(Int128 value) {
  return value == static_cast<int64_t>(value);
}

// The value of an integer or bool constant, or of its broadcast, if that fits.
inline std::optional<int64_t> IntegerValue(Expr e) {
  if (e.op() == Op::kBroadcast) {
    e = e.operand(0);
  }
  if (!e.is_const() || e.type().is_float() || !FitsIndex(e.range().min)) {
    return std::nullopt;
  }
  return e.int_value();
}

// 2^n, for a shift by a constant n that leaves some bits in.
inline std::optional<int64_t> ShiftFactor(Expr shift) {
  const std::optional<int64_t> count = IntegerValue(shift.operand(1));
  if (!count || *count < 0 || *count >= std::min(shift.type().bits(), 63)) {
    return std::nullopt;
  }
  return int64_t{1} << *count;
}

// c, if the integer `e` is its first operand divided by a constant c > 0.
inline std::optional<int64_t> ConstantDivisor(Expr e) {
  if (e.op() == Op::kShr) {
    return ShiftFactor(e);
  }
  const std::optional<int64_t> c =
      e.op() == Op::kDiv ? IntegerValue(e.operand(1)) : std::nullopt;
  return c && *c > 0 ? c : std::nullopt;
}

// c, if the integer `e` is its first operand modulo a constant c > 0.
inline std::optional<int64_t> ConstantModulus(Expr e) {
  const std::optional<int64_t> c =
      e.op() == Op::kMod ? IntegerValue(e.operand(1)) : std::nullopt;
  return c && *c > 0 ? c : std::nullopt;
}

inline bool IsMinOrMax(Expr e) {
  return e.op() == Op::kMin || e.op() == Op::kMax;
}

// Whether `coefficient * e` is the lesser of that multiple of e's operands.
inline bool ActsAsMin(Expr e, int64_t coefficient) {
  return e.op() == (coefficient > 0 ? Op::kMin : Op::kMax);
}

inline bool IsComparison(Expr e) {
  return Op::kEq <= e.op() && e.op() <= Op::kLe;
}

inline bool ComparesIntegers(Expr e) {
  return IsComparison(e) && e.operand(0).type().is_integer();
}

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_INTEGER_MATH_H_
