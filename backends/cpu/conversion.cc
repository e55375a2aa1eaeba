#include "heddle/backends/cpu/conversion.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace heddle::cpu {
namespace {

// The difference between the exponent biases of f32 and f16, in place.
constexpr int64_t kRebias = int64_t{127 - 15} << 23;

// Adds what makes dropping the low `count` bits round to nearest even.
Value* BiasToEven(Builder& b, Value* bits, int count) {
  Value* is_odd = b.CreateAnd(b.CreateLShr(bits, count), 1);
  Value* below_half = b.Int((int64_t{1} << (count - 1)) - 1, bits);
  return b.CreateAdd(b.CreateAdd(bits, below_half), is_odd);
}

Value* EncodeF16(Builder& b, Value* real) {
  if (b.machine().converts_f16()) {
    llvm::Type* half = b.WithLanes(b.getHalfTy(), b.Lanes(real));
    return b.CreateBitCast(b.CreateFPTrunc(real, half), b.IntType(16, real));
  }
  Value* bits = b.Bits(real);
  Value* size = b.CreateAnd(bits, 0x7FFFFFFF);
  Value* normal = b.CreateLShr(
      BiasToEven(b, b.CreateSub(size, b.Int(kRebias, size)), 13), 13);
  // The last place of 0.5 is that of an f16 subnormal, so the sum rounds to it.
  Value* half = b.Float(0.5, real);
  Value* subnormal =
      b.CreateSub(b.Bits(b.CreateFAdd(b.FromBits(size), half)), b.Bits(half));
  Value* result = b.CreateSelect(
      b.CreateICmpSLT(size, b.Bits(b.Float(0x1p-14, real))), subnormal, normal);
  result = b.CreateSelect(b.CreateICmpSLT(size, b.Bits(b.Float(0x1p16, real))),
                          result, b.Int(0x7C00, size));
  result = b.CreateSelect(b.IsNan(real), b.Int(0x7E00, size), result);
  Value* sign = b.CreateAnd(b.CreateLShr(bits, 16), 0x8000);
  return b.CreateTrunc(b.CreateOr(result, sign), b.IntType(16, real));
}

Value* DecodeF16(Builder& b, Value* stored) {
  llvm::Type* real = b.FloatType(32, stored);
  if (b.machine().converts_f16()) {
    llvm::Type* half = b.WithLanes(b.getHalfTy(), b.Lanes(stored));
    return b.CreateFPExt(b.CreateBitCast(stored, half), real);
  }
  Value* bits = b.CreateZExt(stored, b.IntType(32, stored));
  Value* size = b.CreateAnd(bits, 0x7FFF);
  Value* is_finite = b.CreateICmpSLT(size, b.Int(0x7C00, size));
  Value* rebias =
      b.CreateSelect(is_finite, b.Int(kRebias, size), b.Int(2 * kRebias, size));
  Value* normal = b.CreateAdd(b.CreateShl(size, 13), rebias);
  Value* units = b.CreateSIToFP(size, real);
  Value* subnormal = b.Bits(b.CreateFMul(units, b.Float(0x1p-24, units)));
  Value* result = b.CreateSelect(b.CreateICmpSLT(size, b.Int(0x400, size)),
                                 subnormal, normal);
  return b.FromBits(
      b.CreateOr(result, b.CreateShl(b.CreateAnd(bits, 0x8000), 16)));
}

// `rounded` is the nearest float to some exact value.
Value* MakeOdd(Builder& b, Value* rounded, Value* is_inexact,
               Value* is_too_large) {
  Value* bits = b.Bits(rounded);
  Value* truncated =
      b.CreateAdd(bits, b.CreateSExt(is_too_large, bits->getType()));
  return b.FromBits(
      b.CreateOr(truncated, b.CreateZExt(is_inexact, bits->getType())));
}

// Rounds a 64-bit integer to odd, as far as needed for an f64 to hold it.
Value* FitToDouble(Builder& b, Value* value, bool is_signed) {
  constexpr int64_t kDropped = 0x7FF;
  constexpr int64_t kLimit = int64_t{1} << 53;
  Value* sticky =
      b.CreateAdd(b.CreateAnd(value, kDropped), b.Int(kDropped, value));
  Value* odd = b.CreateAnd(b.CreateOr(value, sticky), b.Int(~kDropped, value));
  Value* size = is_signed ? b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value,
                                                    b.getFalse())
                          : value;
  return b.CreateSelect(b.CreateICmpULT(size, b.Int(kLimit, value)), value,
                        odd);
}

Value* IntegerToFloat(Builder& b, Value* value, Type from, Type to) {
  int bits = to.bits();
  if (IsHalf(to.scalar())) {
    bits = from.bits() <= 16 ? 32 : 64;  // Wide enough to be exact.
    if (from.bits() == 64) {
      value = FitToDouble(b, value, from.is_signed());
    }
  }
  llvm::Type* type = b.FloatType(bits, value);
  Value* real = from.is_signed() ? b.CreateSIToFP(value, type)
                                 : b.CreateUIToFP(value, type);
  return IsHalf(to.scalar()) ? RoundToHalf(b, real, to.scalar()) : real;
}

// LLVM's saturating intrinsics would take x86 vectors apart.
Value* FloatToInteger(Builder& b, Value* real, Type to) {
  const int digits = real->getType()->getScalarType()->isFloatTy() ? 24 : 53;
  const int value_bits = to.bits() - (to.is_signed() ? 1 : 0);
  const double limit = std::ldexp(1.0, value_bits);
  // The greatest whole float below the limit.
  const double most = limit - std::ldexp(1.0, std::max(value_bits - digits, 0));

  Value* zero = b.Float(0, real);
  Value* clamped =
      to.is_signed()
          ? b.AtLeast(b.CreateSelect(b.IsNan(real), zero, real), -limit)
          : b.CreateSelect(b.CreateFCmpOGT(real, zero), real, zero);
  clamped = b.AtMost(clamped, most);
  llvm::Type* type = b.IntType(std::max(to.bits(), 32), real);
  Value* result = to.is_signed() || to.bits() < 32
                      ? b.CreateFPToSI(clamped, type)
                      : b.CreateFPToUI(clamped, type);
  if (value_bits > digits) {
    const auto greatest = static_cast<int64_t>(UINT64_MAX >> (64 - value_bits));
    result = b.CreateSelect(b.CreateFCmpOGE(real, b.Float(limit, real)),
                            b.Int(greatest, result), result);
  }
  return b.CreateTrunc(result, b.IntType(to.bits(), real));
}

}  // namespace

Value* RoundToOdd(Builder& b, Value* sum, Value* error) {
  Value* is_inexact = b.CreateFCmpONE(error, b.Float(0, error));
  Value* signs_differ = b.CreateIsNeg(b.CreateXor(b.Bits(sum), b.Bits(error)));
  return MakeOdd(b, sum, is_inexact, b.CreateAnd(is_inexact, signs_differ));
}

Value* RoundToHalf(Builder& b, Value* value, Scalar half) {
  if (value->getType()->getScalarType()->isDoubleTy()) {
    Value* nearest = b.CreateFPTrunc(value, b.FloatType(32, value));
    Value* back = b.Fabs(b.CreateFPExt(nearest, value->getType()));
    Value* size = b.Fabs(value);
    Value* is_inexact = b.CreateFCmpONE(back, size);
    value = MakeOdd(b, nearest, is_inexact, b.CreateFCmpOGT(back, size));
  }
  if (half == Scalar::kF16) {
    return DecodeF16(b, EncodeF16(b, value));
  }
  Value* rounded = b.CreateAnd(BiasToEven(b, b.Bits(value), 16), 0xFFFF0000);
  return b.FromBits(
      b.CreateSelect(b.IsNan(value), b.Int(0x7FC00000, rounded), rounded));
}

Value* Convert(Builder& b, Value* value, Scalar from_scalar, Scalar to_scalar) {
  const Type from = from_scalar;
  const Type to = to_scalar;
  llvm::Type* type = b.RegisterType(to.WithLanes(b.Lanes(value)));
  if (from == to) {
    return value;
  }
  if (to.is_bool()) {
    return from.is_float() ? b.CreateFCmpUNE(value, b.Float(0, value))
                           : b.CreateIsNotNull(value);
  }
  if (!from.is_float()) {
    return to.is_float() ? IntegerToFloat(b, value, from, to)
                         : b.CreateIntCast(value, type, from.is_signed());
  }
  if (!to.is_float()) {
    return FloatToInteger(b, value, to);
  }
  return IsHalf(to_scalar) ? RoundToHalf(b, value, to_scalar)
                           : b.CreateFPCast(value, type);
}

Value* ToMemory(Builder& b, Value* value, Scalar scalar) {
  switch (scalar) {
    case Scalar::kBool:
      return b.CreateZExt(value, b.IntType(8, value));
    case Scalar::kF16:
      return EncodeF16(b, value);
    case Scalar::kBf16:
      return b.CreateTrunc(b.CreateLShr(b.Bits(value), 16),
                           b.IntType(16, value));
    default:
      return value;
  }
}

Value* FromMemory(Builder& b, Value* stored, Scalar scalar) {
  switch (scalar) {
    case Scalar::kBool:
      return b.CreateIsNotNull(stored);
    case Scalar::kF16:
      return DecodeF16(b, stored);
    case Scalar::kBf16:
      return b.FromBits(
          b.CreateShl(b.CreateZExt(stored, b.IntType(32, stored)), 16));
    default:
      return stored;
  }
}

}  // namespace heddle::cpu
