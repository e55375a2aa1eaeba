// One operation on integers or bools, as the language defines it.

#ifndef HEDDLE_PASSES_ANALYSIS_FOLD_INTEGERS_H_
#define HEDDLE_PASSES_ANALYSIS_FOLD_INTEGERS_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/ir/floor_division.h"

namespace heddle {

// Right modulo 2^64.
inline std::optional<Int128> FoldIntegers(Op op, int bits, Int128 a, Int128 b) {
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

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_FOLD_INTEGERS_H_
