// The language's integer arithmetic, on a plan's registers.

#ifndef HEDDLE_RUNTIME_PLAN_ARITHMETIC_H_
#define HEDDLE_RUNTIME_PLAN_ARITHMETIC_H_

#include <algorithm>
#include <cstdint>

#include "heddle/runtime/plan/plan.h"

namespace heddle::plan {

inline bool IsSigned(Type type) {
  return Type::kI8 <= type && type <= Type::kI64;
}

// In memory.
inline int BytesOf(Type type) {
  return type == Type::kBool ? 1 : 1 << ((static_cast<int>(type) - 1) % 4);
}

inline uint64_t Wrap(Type type, uint64_t value) {
  const int spare = type == Type::kBool ? 63 : 64 - 8 * BytesOf(type);
  return IsSigned(type) ? static_cast<int64_t>(value << spare) >> spare
                        : value << spare >> spare;
}

// Rounds down, and gives 0 for a divisor of 0.
inline uint64_t Divide(Type type, uint64_t a, uint64_t b) {
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  if (b == 0) {
    return 0;
  }
  if (!IsSigned(type)) {
    return a / b;
  }
  return y == -1 ? -a : x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

// `op` is one of kWrap to kSelect.
inline uint64_t Apply(Op op, Type type, uint64_t a, uint64_t b, uint64_t c) {
  const auto less = [type](uint64_t x, uint64_t y) {
    return IsSigned(type) ? static_cast<int64_t>(x) < static_cast<int64_t>(y)
                          : x < y;
  };
  switch (op) {
    case Op::kAbs:
      return Wrap(type, less(a, 0) ? -a : a);
    case Op::kAdd:
      return Wrap(type, a + b);
    case Op::kSub:
      return Wrap(type, a - b);
    case Op::kMul:
      return Wrap(type, a * b);
    case Op::kDiv:
      return Wrap(type, Divide(type, a, b));
    case Op::kMod:
      return b == 0 ? 0 : a - Divide(type, a, b) * b;
    case Op::kMin:
      return less(a, b) ? a : b;
    case Op::kMax:
      return less(a, b) ? b : a;
    // A negative count is a huge one here.
    case Op::kShl:
      return b < 64 ? Wrap(type, a << b) : 0;
    case Op::kShr:
      if (IsSigned(type)) {
        return static_cast<int64_t>(a) >> std::min<uint64_t>(b, 63);
      }
      return b < 64 ? a >> b : 0;
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kEq:
      return a == b;
    case Op::kNe:
      return a != b;
    case Op::kLt:
      return less(a, b);
    case Op::kLe:
      return !less(b, a);
    case Op::kSelect:
      return a != 0 ? b : c;
    default:
      return Wrap(type, a);
  }
}

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_ARITHMETIC_H_
