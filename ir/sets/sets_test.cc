// Solver and Domain, against enumeration.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/sets/domain.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/ir/traverse.h"

namespace heddle {
namespace {

using Kind = Solution::Kind;
using Point = std::vector<int64_t>;

int64_t Floor(int64_t a, int64_t b) {
  return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t Evaluate(Expr e, const ExprMap<int64_t>& vars) {
  if (e.operands().empty()) {
    return e.is_const() ? e.int_value() : vars.at(e);
  }
  const int64_t a = Evaluate(e.operands().front(), vars);
  if (e.op() == Op::kSelect) {
    return Evaluate(e.operand(a != 0 ? 1 : 2), vars);
  }
  const int64_t b = e.operands().size() > 1 ? Evaluate(e.operand(1), vars) : 0;
  switch (e.op()) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return Floor(a, b);
    case Op::kMod:
      return b == 0 ? 0 : a - b * Floor(a, b);
    case Op::kShr:
      return a >> b;
    case Op::kBitAnd:
    case Op::kAnd:
      return a & b;
    case Op::kBitOr:
    case Op::kOr:
      return a | b;
    case Op::kBitXor:
      return a ^ b;
    case Op::kMin:
      return std::min(a, b);
    case Op::kMax:
      return std::max(a, b);
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::abs(a);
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
    default:
      ABSL_CHECK(e.op() == Op::kCast);
      return a;
  }
}

class RandomConditions {
 public:
  explicit RandomConditions(unsigned seed) : random_(seed) {}

  int64_t Pick(int count) { return static_cast<int64_t>(random_() % count); }

  Expr Integer(int depth) {
    if (depth == 0) {
      return Pick(4) == 0 ? context.Index(Pick(9) - 4) : vars[Pick(3)];
    }
    const Expr a = Integer(depth - 1);
    const Expr b = Integer(static_cast<int>(Pick(depth)));
    const int64_t constant = Pick(9) - 4;
    const Expr options[] = {a + b,
                            a - b,
                            a * constant,
                            a / constant,
                            a % constant,
                            a % b,
                            Min(a, b),
                            Max(a, b),
                            -a,
                            Unary(Op::kAbs, a),
                            Operand::Apply(Op::kShr, a, 1),
                            Operand::Apply(Op::kBitAnd, constant, a),
                            Operand::Apply(Op::kBitOr, a, constant),
                            Operand::Apply(Op::kBitXor, a, constant),
                            Select(Lt(a, constant), a, b),
                            Cast(Scalar::kI64, Le(a, b))};
    return options[Pick(std::size(options))];
  }

  Expr Condition(int depth) {
    if (depth == 0) {
      const Op ops[] = {Op::kEq, Op::kEq, Op::kNe, Op::kLt, Op::kLe};
      const Op op = ops[Pick(5)];
      const Expr a = Integer(2);
      return Binary(op, a, Integer(1));
    }
    const Expr a = Condition(depth - 1);
    const Expr b = Condition(depth - 1);
    const Expr options[] = {And(a, b), And(a, b), Or(a, b), Not(a), Eq(a, b)};
    return options[Pick(5)];
  }

  Context context;
  std::vector<Expr> vars = {context.NewVar("x", kIndexType, {-3, 3}),
                            context.NewVar("y", kIndexType, {-3, 3}),
                            context.NewVar("z", kIndexType, {-3, 3})};

 private:
  std::mt19937 random_;
};

TEST(SolverTest, AgreesWithEnumeration) {
  Solver solver;
  int none = 0;
  int exact = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    RandomConditions random(seed);
    const std::vector<Expr>& v = random.vars;
    const Expr conditions[] = {random.Condition(1), random.Condition(1)};
    auto holds = [&](int64_t x, int64_t y, int64_t z) {
      return Evaluate(And(conditions[0], conditions[1]),
                      {{v[0], x}, {v[1], y}, {v[2], z}}) != 0;
    };
    int64_t least = -1;
    for (int i = 0; i < 7 * 7 * 7; ++i) {
      const int64_t x = i % 7 - 3;
      if ((least < 0 || std::abs(x) < least) &&
          holds(x, i / 7 % 7 - 3, i / 49 - 3)) {
        least = std::abs(x);
      }
    }
    const Solution solution = solver.Solve(conditions, v);
    ASSERT_NE(solution.kind, Kind::kUnknown);
    if (solution.kind == Kind::kNone) {
      ++none;
      EXPECT_EQ(least, -1);
    } else if (solution.exact) {
      ++exact;
      const Point& p = solution.values;
      EXPECT_TRUE(holds(p[0], p[1], p[2]));
      EXPECT_EQ(std::abs(p[0]), least);
    }
  }
  EXPECT_GT(none, 40);
  EXPECT_GT(exact, 100);
}

TEST(SolverTest, KeepsLargeRangesAndWrapping) {
  Context context;
  Solver solver;
  const Expr n = context.NewVar("n", kIndexType, {0, kSizeLimit - 1});
  const Expr p = context.NewVar("p", Scalar::kI32);
  const Expr u = context.NewVar("u", Scalar::kU64);
  const Expr flag = context.NewVar("flag", Scalar::kBool);
  const Expr f = context.NewVar("f", Scalar::kF32);
  const Expr wide = Cast(Scalar::kI64, p);
  const struct {
    Expr condition;
    Kind kind;
    bool exact = false;
  } cases[] = {
      {Le(kSizeLimit, n), Kind::kNone},
      {Le(kSizeLimit - 1, n), Kind::kFound, true},
      {Lt(wide + 1, wide), Kind::kNone},
      {Lt(p + 1, p), Kind::kFound},
      {Lt(INT32_MAX, wide), Kind::kNone},
      {Lt(INT64_MAX, u), Kind::kFound, true},
      {And(flag, Not(flag)), Kind::kNone},
      {And(Lt(f, 0), Not(Lt(f, 0))), Kind::kNone},
      {Ne(f, f), Kind::kFound},
      {And(Lt(0, n), Le(n, wide % n)), Kind::kNone},
      {context.Bool(true), Kind::kFound, true},
      {context.Bool(false), Kind::kNone},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(&c - cases);
    const Solution solution = solver.Solve({&c.condition, 1});
    EXPECT_EQ(solution.kind, c.kind);
    EXPECT_EQ(solution.exact, c.exact);
  }
}

TEST(SolverTest, GivesUpOnPigeonholesAndRecovers) {
  Context context;
  std::vector<Expr> pigeons;
  std::vector<Expr> apart;
  for (int i = 0; i < 14; ++i) {
    const Expr pigeon = context.NewVar("p", kIndexType, {0, 12});
    for (Expr other : pigeons) {
      apart.push_back(Ne(pigeon, other));
    }
    pigeons.push_back(pigeon);
  }
  Solver solver;
  EXPECT_EQ(solver.Solve(apart).kind, Kind::kUnknown);
  EXPECT_EQ(solver.Solve({apart.data(), 3}).kind, Kind::kFound);
}

class DomainTest : public testing::Test {
 protected:
  absl::StatusOr<Domain> Parse(std::string_view text) {
    return Domain::Parse(context_, text, [&](std::string_view name) {
      if (name == "ZERO" || name == "TWO" || name == "BACK") {
        return context_.Index(name == "BACK" ? -3 : (name == "TWO" ? 2 : 0));
      }
      if (name == "M" || name == "Max" || name == "min") {
        return m_;
      }
      return name == "N" ? n_ : Expr();
    });
  }

  void Visit(const Domain::Loops& loops, ExprMap<int64_t>& vars, Point point,
             std::vector<Point>& points) {
    if (point.size() == loops.ranges.size()) {
      if (Evaluate(loops.where, vars) != 0) {
        points.push_back(point);
      }
      return;
    }
    const Range& range = loops.ranges[point.size()];
    point.push_back(0);
    for (int64_t i = Evaluate(range.begin, vars); i < Evaluate(range.end, vars);
         i += Evaluate(range.step, vars)) {
      vars[range.index] = point.back() = i;
      Visit(loops, vars, point, points);
    }
  }

  // Compares the loops over (i, j), over each alone and over j inside i with
  // the points where `holds(i, j, N, M)`. Returns whether the first are tight.
  bool Check(std::string_view text,
             const std::function<bool(int, int, int, int)>& holds) {
    SCOPED_TRACE(text);
    const absl::StatusOr<Domain> domain = Parse(text);
    ABSL_CHECK_OK(domain.status()) << text;
    auto loops_for = [&](Expr i, Expr j, Expr bound) {
      auto loops = domain->LoopsFor(std::vector{i, j}, std::vector{bound, {}});
      ABSL_CHECK_OK(loops.status()) << text;
      return *loops;
    };
    const Domain::Loops both = loops_for(i_, j_, {});
    const Domain::Loops rows = loops_for(i_, {}, {});
    const Domain::Loops columns = loops_for({}, j_, {});
    const Domain::Loops inner = loops_for({}, j_, i_);
    for (int size = 0; size < 36; size += 1 + size / 12) {
      const int n = size % 6;
      const int m = size / 6;
      std::vector<Point> expected;
      std::vector<Point> projections[2];
      for (int i = -12; i <= 12; ++i) {
        for (int j = -12; j <= 12; ++j) {
          if (holds(i, j, n, m)) {
            expected.push_back({i, j});
            projections[0].push_back({i});
            projections[1].push_back({j});
          }
        }
      }
      ExprMap<int64_t> vars = {{n_, n}, {m_, m}};
      auto visit = [&](const Domain::Loops& loops) {
        std::vector<Point> points;
        Visit(loops, vars, {}, points);
        return points;
      };
      EXPECT_EQ(visit(both), expected) << n << " " << m;
      std::vector<Point> nested;
      for (const Point& row : visit(rows)) {
        vars[i_] = row[0];
        for (const Point& column : visit(inner)) {
          nested.push_back({row[0], column[0]});
        }
      }
      EXPECT_EQ(nested, expected) << n << " " << m;
      if (expected.empty()) {
        continue;  // An untied index is not cancelled.
      }
      for (std::vector<Point>& points : projections) {
        std::ranges::sort(points);
        points.erase(std::unique(points.begin(), points.end()), points.end());
      }
      EXPECT_EQ(visit(rows), projections[0]) << n << " " << m;
      EXPECT_EQ(visit(columns), projections[1]) << n << " " << m;
    }
    return both.where.Is(1);
  }

  Context context_;
  Expr n_ = context_.NewVar("N", kIndexType, {0, kSizeLimit - 1});
  Expr m_ = context_.NewVar("M", kIndexType, {0, kSizeLimit - 1});
  Expr i_ = context_.NewVar("i", kIndexType);
  Expr j_ = context_.NewVar("j", kIndexType);
};

TEST_F(DomainTest, ConvexSetsAndStridesNeedNoCondition) {
  EXPECT_TRUE(Check(
      "{ [i, j] : 0 <= j <= i < N }",
      [](int i, int j, int n, int) { return 0 <= j && j <= i && i < n; }));
  EXPECT_TRUE(Check("[N, Max] -> { S[Mod, b] : 0 <= Mod, b < min(N, Max) }",
                    [](int i, int j, int n, int m) {
                      return 0 <= std::min(i, j) &&
                             std::max(i, j) < std::min(n, m);
                    }));
  EXPECT_TRUE(Check(
      "{ [i, j] : BACK <= i < TWO * N - BACK * -1 and 0 <= 2j < min + 2 TWO }",
      [](int i, int j, int n, int m) {
        return -3 <= i && i < 2 * n - 3 && 0 <= j && 2 * j < m + 4;
      }));
  EXPECT_TRUE(
      Check("{ [i, j] : 0 <= i < N and i mod TWO = 1 and i < j < 9 and "
            "exists e : j = 3e + i }",
            [](int i, int j, int n, int) {
              return 0 <= i && i < n && i % 2 == 1 && i < j && j < 9 &&
                     (j - i) % 3 == 0;
            }));
  EXPECT_TRUE(Check(
      "{ [i, j = i + 1] : 0 <= i < N }",
      [](int i, int j, int n, int) { return 0 <= i && i < n && j == i + 1; }));
}

TEST_F(DomainTest, OtherSetsAreExact) {
  Check("{ [i, j] : 0 <= i < N and j = 0; [a, b] : 2 <= a < M and b = a }",
        [](int i, int j, int n, int m) {
          return (0 <= i && i < n && j == 0) || (2 <= i && i < m && j == i);
        });
  Check("{ [i, j] : 0 <= i, j < N and i != j and (i + j) % 3 < 2 }",
        [](int i, int j, int n, int) {
          return 0 <= std::min(i, j) && std::max(i, j) < n && i != j &&
                 (i + j) % 3 < 2;
        });
  Check(
      "{ [i, j] : exists (e : 0 <= e < M and 2e <= i <= 2e + 1) and "
      "j == floor(i / 3) }",
      [](int i, int j, int, int m) {
        return 0 <= i && i < 2 * m && j == i / 3;
      });
}

TEST_F(DomainTest, RandomSetsAreExact) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::function<bool(int, int, int, int)>> tests;
    std::vector<std::string> texts;
    for (int k = 0; k < 3; ++k) {
      auto pick = [&] { return static_cast<int>(random() % 5) - 2; };
      const int a = 1 + std::abs(pick());
      const int b = pick() < 0 ? -1 : 1;
      const int c = pick();
      const int modulus = pick() + 1;
      const std::string sum = absl::StrCat("(", a, "i + ", b, "j + ", c, "M)");
      texts.push_back(modulus > 1 ? absl::StrCat(sum, " mod ", modulus, " = 1")
                                  : absl::StrCat(sum, " <= 2"));
      tests.emplace_back([=](int i, int j, int, int m) {
        const int value = a * i + b * j + c * m;
        return modulus > 1 ? (value + 600) % modulus == 1 : value <= 2;
      });
    }
    Check(absl::StrCat("{ [i, j] : -2 <= i, j < N and ", texts[0], " and (",
                       texts[1], seed % 2 == 0 ? " or " : " and ", texts[2],
                       ") }"),
          [&](int i, int j, int n, int m) {
            const bool second = tests[1](i, j, n, m);
            const bool third = tests[2](i, j, n, m);
            return -2 <= std::min(i, j) && std::max(i, j) < n &&
                   tests[0](i, j, n, m) &&
                   (seed % 2 == 0 ? second || third : second && third);
          });
  }
}

TEST_F(DomainTest, AnEmptyRangeCancelsOnlyItsOwnIndex) {
  const auto domain = Parse("{ [i, j] : 0 <= i < N and 0 <= j < ZERO }");
  ASSERT_TRUE(domain.ok()) << domain.status();
  const std::vector<Expr> none(2);
  const auto rows = domain->LoopsFor(std::vector{i_, {}}, none);
  const auto columns = domain->LoopsFor(std::vector{{}, j_}, none);
  ASSERT_TRUE(rows.ok() && columns.ok());
  EXPECT_TRUE(rows->ranges[0].begin.Is(0) && rows->where.Is(1));
  EXPECT_EQ(rows->ranges[0].end, n_);
  EXPECT_EQ(columns->ranges[0].begin, columns->ranges[0].end);
}

TEST_F(DomainTest, FaultsAreReportedAndNotPrinted) {
  const std::string deep = "{ [i] : " + std::string(1900, '(') + "0 < i" +
                           std::string(1900, ')') + " }";
  const std::string_view cases[][2] = {
      {"", "must be a set"},
      {"{ }", "must be a set"},
      {"{ [i] -> [j] }", "must be a set"},
      {"{ [i] : 0 <= i < N", "must be a set"},
      {"{ [i, i] }", "two indices `i`"},
      {"{ [i, 3] }", "must be a name"},
      {"{ [] }", "must be a name"},
      {"{ [i]; [i, j] }", "as many indices"},
      {"{ [i] : 0 <= i < K }", "`K`"},
      {"{ [i] : 0 <= i < 1.5 }", "`.`"},
      {"{ [i] : 0 <= i < N * M }", "only by constants"},
      {"{ [i] : 0 <= i < }", "isl's syntax"},
      {"{ [i] : 0 <= i < N and }", "nothing on one side"},
      {"{ [i] : 0 <= i < 99999999999999999999 }", "too large"},
      {"{ [i] : i < N }", "`i` no lower bound"},
      {"{ [i] }", "`i` no upper bound"},
      {deep, "`i` no upper bound"},
  };
  testing::internal::CaptureStderr();
  for (const auto& [text, message] : cases) {
    const auto domain = Parse(text);
    const absl::Status status =
        domain.ok()
            ? domain->LoopsFor(std::vector{i_}, std::vector<Expr>(1)).status()
            : domain.status();
    EXPECT_NE(status.message().find(message), std::string::npos)
        << text << ": " << status;
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace heddle
