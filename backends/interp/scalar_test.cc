#include "heddle/backends/interp/scalar.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace heddle::interp {
namespace {

using enum Op;
using enum Scalar;

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename T>
struct Row {
  Op op;
  Scalar type;
  T result;
  T a;
  T b = 0;
  T c = 0;
};

TEST(ScalarTest, Integers) {
  constexpr Row<int64_t> kRows[] = {{kAdd, kI8, -128, 127, 1},
                                    {kSub, kU8, 255, 0, 1},
                                    {kMul, kU16, 1, 65535, 65535},
                                    {kDiv, kI32, -4, -7, 2},
                                    {kMod, kI32, 1, -7, 2},
                                    {kDiv, kI32, -4, 7, -2},
                                    {kMod, kI32, -1, 7, -2},
                                    {kDiv, kI32, 0, 7, 0},
                                    {kMod, kU32, 0, 7, 0},
                                    {kDiv, kI8, -128, -128, -1},
                                    {kDiv, kI64, kLeast, kLeast, -1},
                                    {kMod, kI64, 0, kLeast, -1},
                                    {kDiv, kU64, kMost, -1, 2},
                                    {kMax, kU64, -1, -1, 2},
                                    {kLt, kU64, 0, -1, 2},
                                    {kLe, kI64, 1, -1, 2},
                                    {kAbs, kI16, -32768, -32768},
                                    {kAbs, kU64, -1, -1},
                                    {kNeg, kU8, 255, 1},
                                    {kShl, kI8, -128, 1, 7},
                                    {kShl, kI8, 0, 1, 8},
                                    {kShl, kI64, 0, 1, 64},
                                    {kShl, kI32, 0, 1, -1},
                                    {kShr, kI32, -1, -5, 32},
                                    {kShr, kI32, -1, -5, -1},
                                    {kShr, kI32, 0, 5, -1},
                                    {kShr, kU64, 0, -1, 64},
                                    {kShr, kU64, 1, -1, 63},
                                    {kBitNot, kU8, 250, 5},
                                    {kNot, kBool, 0, 1}};
  for (const auto& row : kRows) {
    EXPECT_EQ(
        Apply(row.op, row.type, Value::Int(row.a), Value::Int(row.b)).as_int(),
        row.result)
        << "row " << &row - kRows;
  }
}

TEST(ScalarTest, Floats) {
  constexpr Row<double> kRows[] = {
      {kAdd, kF16, 2048, 2048, 1},
      {kAdd, kF16, 2052, 2050, 1},
      {kAdd, kF16, 65504, 65504, 15},
      {kAdd, kF16, kInf, 65504, 16},
      {kMul, kF16, 0, 0x1p-24, 0.5},
      {kMul, kF16, 0x1p-23, 0x1p-24, 1.5},
      {kAdd, kBf16, 256, 256, 1},
      {kDiv, kBf16, 0.333984375, 1, 3},
      {kAdd, kF32, 0x1p24, 0x1p24, 1},
      // The product is a tie, and the addend, too small for a double, breaks
      // it.
      {kFma, kBf16, 290, 17, 17, 0x1p-100},
      {kFma, kBf16, 288, 17, 17, 0},
      {kFma, kF64, -0x1p-60, 1 + 0x1p-30, 1 - 0x1p-30, -1},
      {kMod, kF32, 0.5, -3.5, 2},
      {kMod, kF64, -0.0, 4, -2},
      {kMod, kF64, kInf, -1, kInf},
      {kMod, kF32, kNan, 1, 0},
      {kFloorDiv, kF32, -2, -3.5, 2},
      {kFloorDiv, kF64, 9, 1, 0.1},
      {kFloorDiv, kF64, -kInf, -1, 0},
      {kMin, kF32, kNan, 1, kNan},
      {kMax, kF32, kNan, kNan, 1},
      {kFmin, kF32, 1, kNan, 1},
      {kFmax, kF32, 1, 1, kNan},
      {kRound, kF32, 2, 2.5},
      {kRound, kF64, -0.0, -0.5},
      {kRsqrt, kF32, kInf, 0},
      {kExp, kF16, 2.71875, 1},
      {kLog, kF64, -kInf, 0},
      {kPow, kF32, 1, kNan, 0}};
  for (const auto& row : kRows) {
    const Value result = Apply(row.op, row.type, Value::Float(row.a),
                               Value::Float(row.b), Value::Float(row.c));
    EXPECT_TRUE(std::isnan(row.result) ? std::isnan(result.as_float())
                                       : result == Value::Float(row.result))
        << "row " << &row - kRows << " gives " << result.as_float();
  }
}

TEST(ScalarTest, Casts) {
  auto f = Value::Float;
  auto i = Value::Int;
  constexpr int64_t kOne = 1;
  const struct {
    Scalar from;
    Value value;
    Scalar to;
    Value result;
  } rows[] = {
      {kI32, i(300), kU8, i(44)},
      {kI8, i(-1), kU32, i(4294967295)},
      {kI32, i(256), kBool, i(1)},
      {kF32, f(-0.0), kBool, i(0)},
      {kF32, f(kNan), kBool, i(1)},
      {kF32, f(kNan), kI32, i(0)},
      {kF32, f(-2.5), kI8, i(-2)},
      {kF32, f(-2.5), kU8, i(0)},
      {kF32, f(300), kU8, i(255)},
      {kF64, f(0x1p63), kI64, i(kMost)},
      {kF64, f(0x1p63), kU64, i(kLeast)},
      {kF64, f(-kInf), kI64, i(kLeast)},
      {kF64, f(kInf), kU64, i(-1)},
      // Each is just above a tie, which rounding twice would lose.
      {kF64, f(1 + 0x1p-11 + 0x1p-40), kF16, f(1 + 0x1p-10)},
      {kU64, i(kLeast + (kOne << 39) + 1), kF32, f(0x1p63 + 0x1p40)},
      {kI64, i((kOne << 62) + (kOne << 54) + 1), kBf16, f(0x1p62 + 0x1p55)},
      {kU64, i(-1), kF64, f(0x1p64)}};
  for (const auto& row : rows) {
    EXPECT_EQ(Convert(row.from, row.to, row.value).bits, row.result.bits)
        << "row " << &row - rows;
  }
}

TEST(ScalarTest, EverySixteenBitFloatSurvivesALoadAndAStore) {
  for (Scalar type : {kF16, kBf16}) {
    int nans = 0;
    for (int i = 0; i < 65536; ++i) {
      const auto bits = static_cast<uint16_t>(i);
      const Value value =
          LoadValue(type, reinterpret_cast<const std::byte*>(&bits));
      uint16_t again = 0;
      StoreValue(type, value, reinterpret_cast<std::byte*>(&again));
      nans += std::isnan(value.as_float()) ? 1 : 0;
      ASSERT_TRUE(again == bits || std::isnan(value.as_float())) << i;
      ASSERT_EQ(value.as_float() == 1, i == (type == kF16 ? 0x3C00 : 0x3F80));
    }
    EXPECT_EQ(nans, type == kF16 ? 2046 : 254);
  }
}

}  // namespace
}  // namespace heddle::interp
