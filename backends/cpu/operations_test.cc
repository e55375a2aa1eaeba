// Every operation on every type against the interpreter, and the accuracy of
// the inline math.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/backends/cpu/test_kernel.h"
#include "heddle/testing/edge_values.h"

namespace heddle::cpu {
namespace {

using interp::Value;
using test::EdgeValues;
using test::UlpError;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kTypeCount = static_cast<int>(Scalar::kF64) + 1;

// A loop that applies expressions to columns of operands.
class Table {
 public:
  Table(int lanes, int64_t rows)
      : lanes_(lanes),
        steps_((rows + lanes - 1) / lanes),
        step_(kernel_.context().NewVar("i", kIndexType)),
        index_(Lanes(step_ * lanes, 1, lanes)) {}

  // Row r holds `values[r / period]`, cyclically.
  Expr Column(Scalar element, const Values& values, size_t period = 1) {
    Values column(steps_ * lanes_);
    for (size_t row = 0; row < column.size(); ++row) {
      column[row] = values[row / period % values.size()];
    }
    return Get(kernel_.Array("in", element, column), element, index_);
  }

  Expr Check(std::string name, Expr e, TestKernel::Tolerance tolerance = {}) {
    const Expr out = kernel_.Array(std::move(name), e.type().scalar(),
                                   Values(steps_ * lanes_), tolerance);
    const bool is_folded = e.type().lanes() != lanes_;
    body_.emplace_back(Put(out, is_folded ? step_ : index_, e));
    return out;
  }

  TestKernel& Finish() {
    kernel_.Add(For{.var = step_,
                    .begin = kernel_.Index(0),
                    .end = kernel_.Index(steps_),
                    .body = std::move(body_)});
    return kernel_;
  }

 private:
  TestKernel kernel_;
  int lanes_;
  int64_t steps_;
  Expr step_;
  Expr index_;
  Block body_;
};

void CheckFloatOperations(Table& table, Expr x, Expr y, Expr z) {
  for (Op op : {Op::kFloor, Op::kCeil, Op::kRound, Op::kSqrt}) {
    table.Check(OpName(op), Unary(op, x));
  }
  for (Op op : {Op::kRsqrt, Op::kExp, Op::kLog, Op::kSin, Op::kCos, Op::kTanh,
                Op::kErf}) {
    table.Check(OpName(op), Unary(op, x), {.ulps = 3});
  }
  table.Check("pow", Binary(Op::kPow, x, y), {.ulps = 3});
  table.Check("floor_div", Binary(Op::kFloorDiv, x, y));
  table.Check("fmin", Binary(Op::kFmin, x, y), {.zero_sign = true});
  table.Check("fmax", Binary(Op::kFmax, x, y), {.zero_sign = true});
  table.Check("fma", Fma(x, y, z));
  table.Check("unfused", x * y + z);
}

void CheckIntegerOperations(Table& table, Expr x, Expr y) {
  for (Op op : {Op::kShl, Op::kShr, Op::kBitAnd, Op::kBitOr, Op::kBitXor}) {
    table.Check(OpName(op), Binary(op, x, y));
  }
  table.Check("bit_not", Unary(Op::kBitNot, x));
  for (int64_t divisor : {0, 1, -1, 7, 8, -8}) {
    table.Check("div " + std::to_string(divisor), x / divisor);
    table.Check("mod " + std::to_string(divisor), x % divisor);
  }
  // Ranges make these narrow.
  for (Scalar narrow : {Scalar::kI8, Scalar::kU16, Scalar::kI32}) {
    const Expr small_x = Cast(x.type().scalar(), Cast(narrow, x));
    const Expr small_y = Cast(x.type().scalar(), Cast(narrow, y));
    table.Check("narrow div", small_x / small_y);
    table.Check("narrow mod", small_x % small_y);
    table.Check("narrow mean", (small_x + small_y) / 3);
  }
}

void CheckOperations(Table& table, Scalar element) {
  const Type type = element;
  const Values edges = EdgeValues(type);
  const Expr x = table.Column(element, edges);
  const Expr y = table.Column(element, edges, edges.size());
  const Expr z = table.Column(element, edges, 7);
  for (int to = 0; to < kTypeCount; ++to) {
    const auto scalar = static_cast<Scalar>(to);
    table.Check("cast to " + Type(scalar).ToString(), Cast(scalar, x));
  }
  for (Op op : {Op::kEq, Op::kNe, Op::kLt, Op::kLe}) {
    table.Check(OpName(op), Binary(op, x, y));
  }
  table.Check("select", Select(Lt(x, y), z, x));
  table.Check("min", Min(x, y), {.zero_sign = true});
  table.Check("max", Max(x, y), {.zero_sign = true});
  table.Check("clamp", Min(1, Max(x, 0)), {.zero_sign = true});
  if (x.type().is_vector()) {
    table.Check("fold", FoldLanes(type.is_bool() ? Op::kOr : Op::kMax, x),
                {.zero_sign = true});
  }
  if (type.is_bool()) {
    table.Check("logic", Or(And(x, Not(y)), z));
    return;
  }
  for (Op op : {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kMod}) {
    table.Check(OpName(op), Binary(op, x, y));
  }
  table.Check("neg", -x);
  table.Check("abs", Unary(Op::kAbs, x));
  if (type.is_float()) {
    CheckFloatOperations(table, x, y, z);
  } else {
    CheckIntegerOperations(table, x, y);
  }
}

class OperationsTest : public testing::TestWithParam<int> {};

TEST_P(OperationsTest, AgreeWithTheInterpreter) {
  const auto element = static_cast<Scalar>(GetParam());
  const int64_t edges = std::ssize(EdgeValues(element));
  const std::pair<const char*, int> cases[] = {
      {"cpu", 1},           {"cpu", 3},        {"cpu", 16},
      {"cpu:x86-64-v3", 8}, {"cpu:x86-64", 1}, {"cpu:x86-64", 4},
      {"cpu:aarch64", 4}};
  for (const auto& [target, lanes] : cases) {
    SCOPED_TRACE(Type(element, lanes).ToString() + " on " + target);
    Table table(lanes, edges * edges);
    CheckOperations(table, element);
    TestKernel& kernel = table.Finish();
    if (ProbeTarget(target).ok()) {
      EXPECT_EQ(kernel.Differences(target), "");
    }
    // The helpers of compiler-rt and libgcc are the names that start so.
    if (Type(element).is_float() || !ProbeTarget(target).ok()) {
      EXPECT_EQ(kernel.Show(target, Listing::kAssembly).find("\t__"),
                std::string::npos);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Types, OperationsTest, testing::Range(0, kTypeCount), [](const auto& info) {
      return Type(static_cast<Scalar>(info.param)).ToString();
    });

TEST(DivisionTest, IsExactUpToTheLimitOfTheFloatShortcut) {
  constexpr int64_t kLimit = 1 << 22;
  Table table(16, 4096);
  const Expr x =
      Min(table.Column(Scalar::kU32, Count(Scalar::kU32, kLimit - 4096, 4096)),
          kLimit - 1);
  for (int64_t divisor : {3, 7, 9, 25, 255, 1023, 2049, 4194301}) {
    table.Check(std::to_string(divisor), x / divisor);
  }
  EXPECT_EQ(table.Finish().Differences(), "");
}

struct MathCase {
  Op op;
  double (*reference)(double, double);
  double low;  // Half the samples lie from here to `high`, and half anywhere.
  double high;
};

constexpr MathCase kMathCases[] = {
    {Op::kExp, [](double x, double) { return std::exp(x); }, -105, 90},
    {Op::kLog, [](double x, double) { return std::log(x); }, 0.3, 3},
    {Op::kSin, [](double x, double) { return std::sin(x); }, -10, 10},
    {Op::kCos, [](double x, double) { return std::cos(x); }, -10, 10},
    {Op::kTanh, [](double x, double) { return std::tanh(x); }, -3, 3},
    {Op::kErf, [](double x, double) { return std::erf(x); }, -4.5, 4.5},
    {Op::kPow, [](double x, double y) { return std::pow(x, y); }, 0.5, 2},
};

std::pair<Values, Values> Samples(const MathCase& math, int count) {
  std::mt19937 random(static_cast<uint32_t>(math.op));
  auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random()) * 0x1p-32;
  };
  auto single = [](double x) { return Value::Float(static_cast<float>(x)); };
  Values xs;
  Values ys;
  for (int i = 0; i < count; ++i) {
    double x = i % 2 == 0
                   ? between(math.low, math.high)
                   : std::bit_cast<float>(static_cast<uint32_t>(random()));
    if (i % 4 == 0 && (math.op == Op::kSin || math.op == Op::kCos)) {
      x = std::round(between(0, 90000)) * std::numbers::pi / 2;
    }
    xs.push_back(single(x));
    // An exponent that puts a power anywhere in the range.
    ys.push_back(single(between(-152, 130) / std::log2(std::abs(x))));
  }
  return {xs, ys};
}

TEST(MathTest, IsAccurateAndTheSameInEveryLane) {
  constexpr int kCount = 1 << 16;
  for (const MathCase& math : kMathCases) {
    const auto samples = Samples(math, kCount);
    const Values& xs = samples.first;
    const Values& ys = samples.second;
    auto run = [&](const std::string& target, int lanes) {
      Table table(lanes, kCount);
      const Expr x = table.Column(Scalar::kF32, xs);
      const Expr y = table.Column(Scalar::kF32, ys);
      const Expr out =
          table.Check("out", math.op == Op::kPow ? Binary(math.op, x, y)
                                                 : Unary(math.op, x));
      TestKernel& kernel = table.Finish();
      kernel.function().strict = false;
      EXPECT_EQ(kernel.Run(target), absl::OkStatus());
      return kernel.Result(out);
    };
    for (const std::string& target : Runnable({"cpu", "cpu:x86-64"})) {
      const Values scalars = run(target, 1);
      const Values vectors = run(target, 16);
      double worst = 0;
      double worst_between_lanes = 0;
      for (int i = 0; i < kCount; ++i) {
        double exact = math.reference(xs[i].as_float(), ys[i].as_float());
        if (std::isinf(static_cast<float>(exact))) {
          exact = std::copysign(kInfinity, exact);
        }
        const double actual = vectors[i].as_float();
        worst = std::max(worst, UlpError(Scalar::kF32, actual, exact));
        worst_between_lanes =
            std::max(worst_between_lanes,
                     UlpError(Scalar::kF32, actual, scalars[i].as_float()));
      }
      EXPECT_LT(worst, 2.5) << OpName(math.op) << " on " << target;
      EXPECT_EQ(worst_between_lanes, 0) << OpName(math.op) << " on " << target;
    }
  }
}

TEST(MathTest, IsExactWhereUsersExpect) {
  Table table(1, 1);
  auto number = [&](double x) {
    return table.Column(Scalar::kF32, {Value::Float(x)});
  };
  table.Check("exp", Unary(Op::kExp, number(0)));
  table.Check("log", Unary(Op::kLog, number(1)));
  table.Check("cos", Unary(Op::kCos, number(0)));
  table.Check("tanh", Unary(Op::kTanh, number(-kInfinity)));
  table.Check("erf", Unary(Op::kErf, number(kInfinity)));
  table.Check("pow", Binary(Op::kPow, number(-2), number(11)));
  EXPECT_EQ(table.Finish().Differences(), "");
}

}  // namespace
}  // namespace heddle::cpu
