#include "heddle/ir/sets/quasi_affine.h"

#include <bit>
#include <cstdint>

namespace heddle {
namespace {

bool HasOneValue(Expr e) { return e.range().min == e.range().max; }

bool IsScalarInteger(Type type) {
  return !type.is_vector() && (type.is_integer() || type.is_bool());
}

// Whether `e` is one less than a power of two.
bool IsLowMask(Expr e) {
  const Int128 value = e.range().min;
  return HasOneValue(e) && value >= 0 && (value & (value + 1)) == 0;
}

// Whether a mask is modest, and has few enough runs of bits to give each end of
// one a quotient.
bool IsSimpleMask(Expr e) {
  constexpr Int128 kLimit = Int128{1} << 32;
  const Int128 value = e.range().min < 0 ? ~e.range().min : e.range().min;
  return HasOneValue(e) && value < kLimit &&
         std::popcount(static_cast<uint64_t>(value ^ (value << 1))) <= 4;
}

}  // namespace

bool IsQuasiAffine(Expr e) {
  if (!IsScalarInteger(e.type()) || e.may_wrap()) {
    return false;
  }
  switch (e.op()) {
    case Op::kConst:
    case Op::kAdd:
    case Op::kSub:
    case Op::kMin:
    case Op::kMax:
    case Op::kNeg:
    case Op::kAbs:
    case Op::kAnd:
    case Op::kOr:
    case Op::kNot:
    case Op::kSelect:
      return true;
    case Op::kCast:
    case Op::kEq:
    case Op::kNe:
    case Op::kLt:
    case Op::kLe:
      return IsScalarInteger(e.operand(0).type());
    case Op::kMul:
      return HasOneValue(e.operand(0)) || HasOneValue(e.operand(1));
    case Op::kDiv:
    case Op::kMod:
      return HasOneValue(e.operand(1));
    case Op::kShl:
    case Op::kShr:
      return HasOneValue(e.operand(1)) && e.operand(1).range().min >= 0 &&
             e.operand(1).range().min < e.type().bits();
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor: {
      const Expr mask = e.operand(HasOneValue(e.operand(1)) ? 1 : 0);
      return IsSimpleMask(mask) || (e.op() == Op::kBitAnd && IsLowMask(mask));
    }
    default:
      return false;
  }
}

}  // namespace heddle
