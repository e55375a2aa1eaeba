// Checks every claim of the simplifier and of bounds against a plain evaluator,
// on random expressions. HEDDLE_RANDOM_CASES sets how many.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "gtest/gtest.h"
#include "heddle/ir/function.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/solve.h"

namespace heddle {
namespace {

using Point = ExprMap<Int128>;

constexpr int kLanes = 4;

Int128 Wrap(Type type, Int128 value) {
  if (type.is_bool()) {
    return value != 0 ? 1 : 0;
  }
  const Int128 count = Int128{1} << type.bits();
  value &= count - 1;
  return type.is_signed() && value >= count / 2 ? value - count : value;
}

Int128 Modulo(Int128 a, Int128 b) { return b == 0 ? 0 : (a % b + b) % b; }

Int128 Evaluate(Expr e, const Point& point, int lane = 0) {
  if (e.is_var()) {
    return point.at(e);
  }
  if (e.is_const()) {
    return Wrap(e.type(), e.int_value());
  }
  const Int128 a = Evaluate(e.operand(0), point, lane);
  if (e.op() == Op::kSelect) {
    return Evaluate(e.operand(a != 0 ? 1 : 2), point, lane);
  }
  const Int128 b =
      e.operands().size() > 1 ? Evaluate(e.operand(1), point, lane) : 0;
  const int count = b < 0 || b >= e.type().bits() ? 64 : static_cast<int>(b);
  auto exact = [&]() -> Int128 {
    switch (e.op()) {
      case Op::kAdd:
        return a + b;
      case Op::kSub:
        return a - b;
      case Op::kMul:
        return Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b);
      case Op::kDiv:
        return b == 0 ? 0 : (a - Modulo(a, b)) / b;
      case Op::kMod:
        return Modulo(a, b);
      case Op::kMin:
        return std::min(a, b);
      case Op::kMax:
        return std::max(a, b);
      case Op::kNeg:
        return -a;
      case Op::kAbs:
        return a < 0 ? -a : a;
      case Op::kShl:
        return a << count;
      case Op::kShr:
        return a >> count;
      case Op::kBitAnd:
      case Op::kAnd:
        return a & b;
      case Op::kBitOr:
      case Op::kOr:
        return a | b;
      case Op::kBitXor:
        return a ^ b;
      case Op::kBitNot:
        return ~a;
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
      case Op::kRamp:
        return a + lane * b;
      default:  // A cast or a broadcast.
        return a;
    }
  };
  return Wrap(e.type(), exact());
}

// Draws are sequenced, so that a seed means one case. Half of the cases are
// tame: indices with small values, where most rules apply.
class Case {
 public:
  explicit Case(uint32_t seed) : random_(seed), tame_(seed % 2 == 0) {
    for (int i = 0; i < 3; ++i) {
      const Type type = AnyType();
      const Int128 ends[] = {7, 100, kSizeLimit, Int128{1} << 62,
                             Int128{1} << 64};
      const Int128 end = ends[Below(tame_ ? 3 : 5)];
      const char name[] = {static_cast<char>('a' + i), '\0'};
      vars.push_back(
          context.NewVar(name, type, {Below(2) == 0 ? 0 : -end, end}));
    }
  }

  int Below(size_t count) { return static_cast<int>(random_() % count); }

  Type AnyType() {
    return tame_ || Below(2) == 0 ? kIndexType
                                  : Type(static_cast<Scalar>(1 + Below(8)));
  }

  Int128 Number(const ValueRange& range) {
    Int128 value = Below(25) - 8;
    if (!tame_ && Below(3) == 0) {
      const Int128 power = Int128{1} << Below(65);
      const Int128 edges[] = {range.min, range.max, power, -power};
      value = edges[Below(4)];
      value += Below(3) - 1;
    }
    return std::clamp(value, range.min, range.max);
  }

  Point AnyPoint() {
    Point point;
    for (size_t i = 0; i < 3; ++i) {
      point[vars[i]] = Number(vars[i].range());
    }
    return point;
  }

  Expr Value(Type type, int depth) {
    if (depth <= 0) {
      return Leaf(type);
    }
    // Sharing makes the coincidences that rules look for.
    if (const size_t i = Below(4 * made_.size() + 1);
        i < made_.size() && made_[i].type() == type) {
      return made_[i];
    }
    made_.push_back(Operation(type, depth));
    return made_.back();
  }

  Expr Condition(int depth, int lanes = 1) {
    if (depth > 1 && Below(3) == 0) {
      const Expr a = Condition(depth - 1, lanes);
      const Expr b = Condition(depth - 1, lanes);
      const Expr options[] = {And(a, b), Or(a, b), Not(a), Select(a, b, a)};
      return options[Below(4)];
    }
    constexpr Op kOps[] = {Op::kLt, Op::kLt, Op::kLe,
                           Op::kLe, Op::kEq, Op::kNe};
    const Type type = AnyType().WithLanes(lanes);
    const Expr a = Value(type, depth);
    const Expr b = Value(type, Below(depth + 1));
    return Binary(kOps[Below(6)], a, b);
  }

  Context context;
  Simplifier simplifier{context};
  std::vector<Expr> vars;

 private:
  Expr Constant(Type type) {
    return context.Number(type,
                          static_cast<int64_t>(Number(ValueRange::Of(type))));
  }

  Expr Leaf(Type type) {
    if (type.is_vector()) {
      const Expr base = Value(type.element(), Below(2));
      return Below(2) == 0 ? Broadcast(base, kLanes)
                           : Ramp(base, Leaf(type.element()), kLanes);
    }
    return Below(4) == 0 ? Constant(type)
                         : Cast(type.scalar(), vars[Below(vars.size())]);
  }

  Expr Operation(Type type, int depth) {
    const Expr a = Value(type, depth - 1);
    const int choice = Below(20);
    if (choice < 7) {
      constexpr Op kOps[] = {Op::kAdd, Op::kMul, Op::kMul, Op::kDiv,
                             Op::kDiv, Op::kMod, Op::kShr};
      const Expr small =
          context.Number(type, int64_t{1 + Below(4)} << Below(3));
      return Binary(kOps[choice], a, Below(4) == 0 ? Constant(type) : small);
    }
    const Expr b = Value(type, Below(depth));
    if (choice < 15) {
      constexpr Op kOps[] = {Op::kAdd, Op::kSub, Op::kMin, Op::kMax};
      return Binary(kOps[choice % 4], a, b);
    }
    if (choice == 15) {
      return Select(Condition(depth - 1, type.lanes()), a, b);
    }
    if (choice == 16) {
      const Type other = AnyType().WithLanes(type.lanes());
      return Cast(type.scalar(), Value(other, depth - 1));
    }
    if (choice == 17) {
      constexpr Op kOps[] = {Op::kNeg, Op::kAbs, Op::kAbs, Op::kBitNot};
      return Unary(kOps[Below(4)], a);
    }
    constexpr Op kOps[] = {Op::kMul,    Op::kMul,   Op::kDiv,
                           Op::kMod,    Op::kShl,   Op::kShr,
                           Op::kBitAnd, Op::kBitOr, Op::kBitXor};
    const Op op = kOps[Below(9)];
    const bool masks = op >= Op::kBitAnd && Below(2) == 0;
    return Binary(op, a, masks ? context.Number(type, Below(24) - 8) : b);
  }

  std::mt19937 random_;
  bool tame_;
  std::vector<Expr> made_;
};

// Runs `check` on case after case, until one fails.
void ForEachCase(void (*check)(Case&)) {
  uint32_t count = 500;
  if (const char* text = std::getenv("HEDDLE_RANDOM_CASES")) {
    ASSERT_TRUE(absl::SimpleAtoi(text, &count));
  }
  for (uint32_t seed = 0; seed < count; ++seed) {
    Case c(seed);
    check(c);
    ASSERT_FALSE(::testing::Test::HasFailure()) << "seed " << seed;
  }
}

void CheckClaims(Case& c, Expr e, const std::vector<Point>& points) {
  const Expr simplified = c.simplifier.Simplify(e);
  ASSERT_TRUE(simplified.type() == e.type());
  const bool proved = e.type().is_bool() && c.simplifier.Prove(e);
  const std::optional<int64_t> least = c.simplifier.LowerBound(e);
  const std::optional<int64_t> greatest = c.simplifier.UpperBound(e);
  for (const Point& point : points) {
    for (int lane = 0; lane < e.type().lanes(); ++lane) {
      const Int128 value = Evaluate(e, point, lane);
      ASSERT_TRUE(Evaluate(simplified, point, lane) == value)
          << ToString(e) << " became " << ToString(simplified);
      ASSERT_TRUE(!proved || value == 1) << ToString(e);
      ASSERT_TRUE(!least || *least <= value) << ToString(e);
      ASSERT_TRUE(!greatest || value <= *greatest) << ToString(e);
    }
  }
}

// Adds a definition or a fact, and keeps the points that agree with it.
void Learn(Case& c, std::vector<Point>& points) {
  if (c.Below(4) == 0) {
    const Expr value =
        c.Below(5) == 0 ? c.Condition(1) : c.Value(c.AnyType(), 2);
    const Expr var = c.context.NewVar("v", value.type(), value.range());
    for (Point& point : points) {
      const Int128 result = Evaluate(value, point);
      point[var] = result;
    }
    c.simplifier.Define(var, value);
    c.vars.push_back(var);
    return;
  }
  Expr fact = c.Condition(c.Below(3));
  if (c.Below(8) == 0) {
    const Expr remainder = c.vars[c.Below(3)] % (2 << c.Below(3));
    fact = Eq(remainder, static_cast<int64_t>(Evaluate(remainder, points[0])));
  }
  fact = Evaluate(fact, points[0]) != 0 ? fact : Not(fact);
  std::erase_if(points, [&](const Point& p) { return Evaluate(fact, p) == 0; });
  c.simplifier.Assume(fact);
}

TEST(RandomExpressionsTest, SimplifierIsSound) {
  ForEachCase([](Case& c) {
    std::vector<Point> points(40);
    std::ranges::generate(points, [&] { return c.AnyPoint(); });
    const std::vector<Point> all = points;
    const Expr early = c.Value(c.AnyType(), 3);
    {
      const Simplifier::Scope scope(c.simplifier);
      for (int count = c.Below(6); count > 0; --count) {
        Learn(c, points);
      }
      CheckClaims(c, early, points);
      CheckClaims(c, c.Value(c.AnyType(), 4), points);
      CheckClaims(c, c.Condition(3), points);
      CheckClaims(c, c.Condition(2, kLanes), points);
      CheckClaims(c, c.Value(c.AnyType().WithLanes(kLanes), 2), points);
    }
    CheckClaims(c, early, all);
  });
}

// Adds a variable that varies, and moves each point into its interval.
void Vary(Case& c, ExprMap<Interval>& intervals, std::vector<Point>& points) {
  const Expr min = c.Value(kIndexType, c.Below(2));
  const Expr max = c.Below(5) == 0 ? min : c.Value(kIndexType, c.Below(3));
  const Expr var =
      c.context.NewVar("i", kIndexType, {min.range().min, max.range().max});
  intervals[var] = {min, max};
  c.vars.push_back(var);
  std::erase_if(points, [&](const Point& point) {
    return Evaluate(min, point) > Evaluate(max, point);
  });
  for (Point& point : points) {
    const ValueRange range = {Evaluate(min, point), Evaluate(max, point)};
    const Int128 choices[] = {range.min, range.max, c.Number(range)};
    point[var] = choices[c.Below(3)];
  }
}

TEST(RandomExpressionsTest, BoundsAreSound) {
  ForEachCase([](Case& c) {
    std::vector<Point> points(60);
    std::ranges::generate(points, [&] { return c.AnyPoint(); });
    ExprMap<Interval> intervals;
    for (int count = 1 + c.Below(3); count > 0; --count) {
      Vary(c, intervals, points);
    }
    Bounds bounds(c.simplifier, [&](Expr leaf) {
      const auto found = intervals.find(leaf);
      return found == intervals.end() ? std::nullopt
                                      : std::optional(found->second);
    });
    const Expr e = c.Value(kIndexType, 3);
    const Expr condition = c.Condition(2);
    const Interval whole = bounds.Of(e);
    const Interval part = bounds.Of(e, condition);
    const Expr always = bounds.Always(condition);
    const Expr sometimes = bounds.Sometimes(condition);
    for (const Point& point : points) {
      // Results are evaluated without the variables that vary.
      Point fixed = point;
      absl::erase_if(fixed,
                     [&](auto& p) { return intervals.contains(p.first); });
      const Int128 value = Evaluate(e, point);
      auto holds = [&](const Interval& interval) {
        return (!interval.min || Evaluate(interval.min, fixed) <= value) &&
               (!interval.max || value <= Evaluate(interval.max, fixed));
      };
      const Int128 truth = Evaluate(condition, point);
      ASSERT_TRUE(holds(whole)) << ToString(e);
      ASSERT_TRUE(truth == 0 || holds(part))
          << ToString(e) << " where " << ToString(condition);
      ASSERT_TRUE(Evaluate(always, fixed) <= truth) << ToString(condition);
      ASSERT_TRUE(truth <= Evaluate(sometimes, fixed)) << ToString(condition);
    }
  });
}

TEST(RandomExpressionsTest, SolutionsAreExact) {
  ForEachCase([](Case& c) {
    const Expr var = c.vars[2];
    const Expr condition = c.Condition(2);
    const std::optional<Iterations> solved =
        var.type() == kIndexType ? SolveFor(var, condition) : std::nullopt;
    for (int i = 0; solved && i < 20; ++i) {
      const Point point = c.AnyPoint();
      auto at = [&](Expr e) { return Evaluate(e, point); };
      const bool inside =
          std::ranges::all_of(solved->begins,
                              [&](Expr e) { return at(e) <= at(var); }) &&
          std::ranges::all_of(solved->ends,
                              [&](Expr e) { return at(var) < at(e); }) &&
          std::ranges::all_of(solved->conditions,
                              [&](Expr e) { return at(e) != 0; });
      ASSERT_EQ(inside, at(condition) != 0) << ToString(condition);
    }
  });
}

}  // namespace
}  // namespace heddle
