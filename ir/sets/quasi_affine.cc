#include "heddle/ir/sets/quasi_affine.h"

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
      return IsLowMask(e.operand(HasOneValue(e.operand(1)) ? 1 : 0));
    default:
      return false;
  }
}

}  // namespace heddle
