#include "heddle/backends/cpu/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/elementary.h"
#include "heddle/backends/cpu/permute.h"
#include "llvm/Support/ErrorHandling.h"

namespace heddle::cpu {
namespace {

namespace intrinsic = llvm::Intrinsic;

int BitsOf(Value* value) {
  return static_cast<int>(value->getType()->getScalarSizeInBits());
}

// x / divisor, for a constant divisor above 1.
Value* QuotientByConstant(Builder& b, Input x, Int128 divisor) {
  Value* constant = b.Int(static_cast<int64_t>(divisor), x.value);
  if (x.range.min < 0) {
    // For a negative x, the floor of x / d is ~(~x / d).
    Value* sign = b.CreateAShr(x.value, BitsOf(x.value) - 1);
    return b.CreateXor(b.CreateUDiv(b.CreateXor(x.value, sign), constant),
                       sign);
  }
  if (b.Lanes(x.value) == 1 || BitsOf(x.value) != 32 ||
      x.range.max >= 1 << 22) {
    return b.CreateUDiv(x.value, constant);
  }
  // Vectors have no 32-bit high multiply, but floats do the job. The reciprocal
  // is rounded up, so the product is never below the quotient; and it is too
  // large by less than 2^-22 of itself, which cannot reach the next integer.
  const auto exact = static_cast<double>(divisor);
  auto reciprocal = static_cast<float>(1 / exact);
  if (reciprocal * exact < 1) {
    reciprocal = std::nextafter(reciprocal, 1.0F);
  }
  Value* real = b.CreateSIToFP(x.value, b.FloatType(32, x.value));
  return b.CreateFPToSI(b.CreateFMul(real, b.Float(reciprocal, real)),
                        x.value->getType());
}

// Rounds toward zero. `y` is never 0, nor -1 if signed.
Value* TruncatedQuotient(Builder& b, Value* x, Value* y, bool is_signed) {
  if (b.Lanes(x) == 1 || BitsOf(x) == 64 || llvm::isa<llvm::Constant>(y)) {
    return is_signed ? b.CreateSDiv(x, y) : b.CreateUDiv(x, y);
  }
  // Vectors divide only as floats, which is exact with this much to spare.
  llvm::Type* real = b.FloatType(BitsOf(x) == 32 ? 64 : 32, x);
  const auto to_float =
      is_signed ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  Value* dividend = b.CreateCast(to_float, x, real);
  Value* quotient = b.CreateFDiv(dividend, b.CreateCast(to_float, y, real));
  return is_signed ? b.CreateFPToSI(quotient, x->getType())
                   : b.CreateFPToUI(quotient, x->getType());
}

// Rounds down. Never traps, even on lanes that are out of their ranges.
Value* Quotient(Builder& b, Input x, Input y) {
  if (y.range.min == y.range.max && y.range.min > 1) {
    return QuotientByConstant(b, x, y.range.min);
  }
  const bool is_signed = x.range.min < 0 || y.range.min < 0;
  Value* zero = b.Int(0, x.value);
  Value* by_zero = b.CreateIsNull(y.value);
  Value* negates = b.CreateICmpEQ(y.value, b.Int(is_signed ? -1 : 0, zero));
  Value* safe =
      b.CreateSelect(b.CreateOr(by_zero, negates), b.Int(1, zero), y.value);
  Value* quotient = TruncatedQuotient(b, x.value, safe, is_signed);
  if (is_signed) {
    Value* rest = b.CreateSub(x.value, b.CreateMul(quotient, safe));
    Value* signs_differ = b.CreateIsNeg(b.CreateXor(rest, safe));
    Value* too_high = b.CreateAnd(b.CreateIsNotNull(rest), signs_differ);
    quotient = b.CreateAdd(quotient, b.CreateSExt(too_high, zero->getType()));
    quotient = b.CreateSelect(negates, b.CreateNeg(x.value), quotient);
  }
  return b.CreateSelect(by_zero, zero, quotient);
}

// Op::kDiv or kMod, in the narrowest type that is faster and holds the inputs.
Value* Divide(Builder& b, Op op, Input x, Input y) {
  const auto divisor = static_cast<uint64_t>(y.range.min);
  if (y.range.min == y.range.max && y.range.min > 0 &&
      std::has_single_bit(divisor)) {
    if (op == Op::kMod) {
      return b.CreateAnd(x.value, divisor - 1);
    }
    const int shift = std::countr_zero(divisor);
    return x.range.min < 0 ? b.CreateAShr(x.value, shift)
                           : b.CreateLShr(x.value, shift);
  }
  llvm::Type* type = x.value->getType();
  const Int128 least = std::min(x.range.min, y.range.min);
  const Int128 most = std::max(x.range.max, y.range.max);
  const bool is_signed = least < 0;
  for (int bits = type->isVectorTy() ? 16 : 32; bits < BitsOf(x.value);
       bits *= 2) {
    const Int128 limit = Int128{1} << (bits - (is_signed ? 1 : 0));
    if (-limit < least && most < limit) {
      x.value = b.CreateTrunc(x.value, b.IntType(bits, x.value));
      y.value = b.CreateTrunc(y.value, x.value->getType());
    }
  }
  Value* result = Quotient(b, x, y);
  if (op == Op::kMod) {
    Value* rest = b.CreateSub(x.value, b.CreateMul(result, y.value));
    result = b.CreateSelect(b.CreateIsNull(y.value), b.Int(0, rest), rest);
  }
  return b.CreateIntCast(result, type, is_signed);
}

Value* Shift(Builder& b, Op op, Type type, Value* x, Input count) {
  Value* last = b.Int(type.bits() - 1, x);
  const bool in_range = ValueRange{0, type.bits() - 1}.Contains(count.range);
  Value* amount = b.CreateAnd(count.value, last);
  if (op == Op::kShr && type.is_signed()) {
    return b.CreateAShr(x, in_range ? amount
                                    : b.CreateBinaryIntrinsic(
                                          intrinsic::umin, count.value, last));
  }
  Value* shifted =
      op == Op::kShl ? b.CreateShl(x, amount) : b.CreateLShr(x, amount);
  return in_range ? shifted
                  : b.CreateSelect(b.CreateICmpULE(count.value, last), shifted,
                                   b.Int(0, x));
}

Value* ApplyToIntegers(Builder& b, Op op, Type type,
                       std::span<const Input> inputs) {
  Value* x = inputs.front().value;
  Value* y = inputs.back().value;
  const bool is_signed = type.is_signed();
  switch (op) {
    case Op::kAdd:
      return b.CreateAdd(x, y);
    case Op::kSub:
      return b.CreateSub(x, y);
    case Op::kMul:
      return b.CreateMul(x, y);
    case Op::kDiv:
    case Op::kMod:
      return Divide(b, op, inputs[0], inputs[1]);
    case Op::kMin:
      return b.CreateBinaryIntrinsic(
          is_signed ? intrinsic::smin : intrinsic::umin, x, y);
    case Op::kMax:
      return b.CreateBinaryIntrinsic(
          is_signed ? intrinsic::smax : intrinsic::umax, x, y);
    case Op::kNeg:
      return b.CreateNeg(x);
    case Op::kAbs:
      return is_signed
                 ? b.CreateBinaryIntrinsic(intrinsic::abs, x, b.getFalse())
                 : x;
    case Op::kShl:
    case Op::kShr:
      return Shift(b, op, type, x, inputs[1]);
    case Op::kBitAnd:
    case Op::kAnd:
      return b.CreateAnd(x, y);
    case Op::kBitOr:
    case Op::kOr:
      return b.CreateOr(x, y);
    case Op::kBitXor:
      return b.CreateXor(x, y);
    case Op::kBitNot:
    case Op::kNot:
      return b.CreateNot(x);
    case Op::kEq:
      return b.CreateICmpEQ(x, y);
    case Op::kNe:
      return b.CreateICmpNE(x, y);
    case Op::kLt:
      return is_signed ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
    case Op::kLe:
      return is_signed ? b.CreateICmpSLE(x, y) : b.CreateICmpULE(x, y);
    default:
      llvm::report_fatal_error(llvm::Twine("no integer ") + OpName(op));
  }
}

// Op::kMin, kMax, kFmin or kFmax.
Value* Extremum(Builder& b, Op op, Value* x, Value* y) {
  const bool is_min = op == Op::kMin || op == Op::kFmin;
  const bool keeps_nan = op == Op::kMin || op == Op::kMax;
  if (keeps_nan && b.machine().is_arm()) {
    return b.CreateBinaryIntrinsic(
        is_min ? intrinsic::minimum : intrinsic::maximum, x, y);
  }
  // x86's instruction gives `x` if either is a NaN. That is wrong for one of
  // the two, and the test for it folds away if that one is a constant. An
  // accumulator is `x`, so that it does not wait for the test.
  if (llvm::isa<llvm::Constant>(keeps_nan ? x : y)) {
    std::swap(x, y);
  }
  Value* chosen = b.CreateSelect(
      is_min ? b.CreateFCmpOLT(y, x) : b.CreateFCmpOGT(y, x), y, x);
  return keeps_nan
             ? b.CreateSelect(b.IsNan(y),
                              llvm::ConstantFP::getNaN(y->getType()), chosen)
             : b.CreateSelect(b.IsNan(x), y, chosen);
}

// Op::kFloorDiv or kMod, step for step as NumPy has them.
Value* DivideFloats(Builder& b, Op op, Value* x, Value* y) {
  Value* zero = b.Float(0, x);
  Value* one = b.Float(1, x);
  Value* rest = b.CreateFRem(x, y);
  Value* is_exact = b.CreateFCmpOEQ(rest, zero);
  Value* y_is_negative = b.CreateFCmpOLT(y, zero);
  Value* signs_differ = b.CreateXor(y_is_negative, b.CreateFCmpOLT(rest, zero));
  if (op == Op::kMod) {
    rest = b.CreateSelect(signs_differ, b.CreateFAdd(rest, y), rest);
    return b.CreateSelect(is_exact, b.CreateCopySign(zero, y), rest);
  }
  Value* near = b.CreateFDiv(b.CreateFSub(x, rest), y);
  Value* too_high = b.CreateAnd(b.CreateNot(is_exact), signs_differ);
  near = b.CreateSelect(too_high, b.CreateFSub(near, one), near);
  Value* whole = b.Floor(near);
  Value* too_low = b.CreateFCmpOGT(b.CreateFSub(near, whole), b.Float(0.5, x));
  whole = b.CreateSelect(too_low, b.CreateFAdd(whole, one), whole);
  Value* ratio = b.CreateFDiv(x, y);
  Value* signed_zero = b.CreateCopySign(zero, ratio);
  whole = b.CreateSelect(b.CreateFCmpOEQ(near, zero), signed_zero, whole);
  return b.CreateSelect(b.CreateFCmpOEQ(y, zero), ratio, whole);
}

// x * y + z for halves, as an f64 that rounds to the right one.
Value* FusedForHalves(Builder& b, std::span<const Input> inputs) {
  llvm::Type* wide = b.FloatType(64, inputs[0].value);
  Value* x = b.CreateFPExt(inputs[0].value, wide);
  Value* product = b.CreateFMul(x, b.CreateFPExt(inputs[1].value, wide));
  Value* z = b.CreateFPExt(inputs[2].value, wide);
  // The product is exact, and Knuth's two-sum finds what the sum loses.
  Value* sum = b.CreateFAdd(product, z);
  Value* z_part = b.CreateFSub(sum, product);
  Value* product_error = b.CreateFSub(product, b.CreateFSub(sum, z_part));
  return RoundToOdd(b, sum,
                    b.CreateFAdd(product_error, b.CreateFSub(z, z_part)));
}

// An operation whose result an f16 or bf16 must round. For + - * / and sqrt,
// an f32 has enough digits that rounding twice is the same as rounding once.
Value* ApplyInexact(Builder& b, Op op, Scalar scalar,
                    std::span<const Input> inputs) {
  Value* x = inputs.front().value;
  Value* y = inputs.back().value;
  auto contractible = [&](Value* result) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(result);
    if (instruction != nullptr && !b.strict() && !IsHalf(scalar)) {
      instruction->setHasAllowContract(true);
    }
    return result;
  };
  switch (op) {
    case Op::kAdd:
      return contractible(b.CreateFAdd(x, y));
    case Op::kSub:
      return contractible(b.CreateFSub(x, y));
    case Op::kMul:
      return contractible(b.CreateFMul(x, y));
    case Op::kDiv:
      return b.CreateFDiv(x, y);
    case Op::kMod:
    case Op::kFloorDiv:
      return DivideFloats(b, op, x, y);
    case Op::kSqrt:
      return b.CreateUnaryIntrinsic(intrinsic::sqrt, x);
    case Op::kRsqrt:
      return b.CreateFDiv(b.Float(1, x),
                          b.CreateUnaryIntrinsic(intrinsic::sqrt, x));
    case Op::kFma:
      return IsHalf(scalar) ? FusedForHalves(b, inputs)
                            : b.CreateIntrinsic(intrinsic::fma, x->getType(),
                                                {x, inputs[1].value, y});
    default:
      return Elementary(b, op, x, y);
  }
}

Value* ApplyToFloats(Builder& b, Op op, Scalar scalar,
                     std::span<const Input> inputs) {
  Value* x = inputs.front().value;
  Value* y = inputs.back().value;
  switch (op) {
    case Op::kMin:
    case Op::kMax:
    case Op::kFmin:
    case Op::kFmax:
      return Extremum(b, op, x, y);
    case Op::kNeg:
      return b.CreateFNeg(x);
    case Op::kAbs:
      return b.Fabs(x);
    case Op::kFloor:
      return b.Floor(x);
    case Op::kCeil:
      return b.CreateUnaryIntrinsic(intrinsic::ceil, x);
    case Op::kRound:
      return b.CreateUnaryIntrinsic(intrinsic::rint, x);
    case Op::kEq:
      return b.CreateFCmpOEQ(x, y);
    case Op::kNe:
      return b.CreateFCmpUNE(x, y);
    case Op::kLt:
      return b.CreateFCmpOLT(x, y);
    case Op::kLe:
      return b.CreateFCmpOLE(x, y);
    default: {
      Value* result = ApplyInexact(b, op, scalar, inputs);
      return IsHalf(scalar) ? RoundToHalf(b, result, scalar) : result;
    }
  }
}

}  // namespace

Value* Apply(Builder& b, Op op, Scalar scalar, std::span<const Input> inputs) {
  return Type(scalar).is_float() ? ApplyToFloats(b, op, scalar, inputs)
                                 : ApplyToIntegers(b, op, scalar, inputs);
}

Value* Combine(Builder& b, Op op, Scalar scalar, Value* x, Value* y) {
  const ValueRange all = ValueRange::Of(scalar);
  const Input inputs[] = {{x, all}, {y, all}};
  return Apply(b, op, scalar, inputs);
}

Value* Fold(Builder& b, Op op, Scalar scalar, Value* vector) {
  const int lanes = b.Lanes(vector);
  if (lanes == 1) {
    return vector;
  }
  if (scalar == Scalar::kBool) {
    return op == Op::kOr || op == Op::kMax ? b.CreateOrReduce(vector)
                                           : b.CreateAndReduce(vector);
  }
  const int half = lanes / 2;
  Value* low = Slice(b, vector, 0, half);
  Value* high = Slice(b, vector, half, half);
  Value* result = Fold(b, op, scalar, Combine(b, op, scalar, low, high));
  return lanes % 2 == 0
             ? result
             : Combine(b, op, scalar, result, b.Lane(vector, lanes - 1));
}

}  // namespace heddle::cpu
