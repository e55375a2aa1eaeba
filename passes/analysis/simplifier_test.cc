// The results that lowering depends on, for the simplifier and for bounds.

#include "heddle/passes/analysis/simplifier.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/ir/function.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/solve.h"

namespace heddle {
namespace {

using Table = std::vector<std::pair<Expr, std::string>>;

Expr Clamp(Expr e, Expr size) { return Max(Min(e, size - 1), 0); }
Expr Inside(Expr e, Expr size) { return And(Le(0, e), Lt(e, size)); }

class SimplifierTest : public ::testing::Test {
 protected:
  Expr Size(const char* name) {
    return context_.NewVar(name, kIndexType, {0, kSizeLimit - 1});
  }
  Expr Index(const char* name) {
    return context_.NewVar(name, kIndexType, {-kSizeLimit, kSizeLimit});
  }
  Expr Loop(const char* name, Operand first, Expr end) {
    const Expr begin = simplifier_.Simplify(first + context_.Index(0));
    const Expr var = context_.NewVar(name, kIndexType,
                                     {begin.range().min, end.range().max - 1});
    simplifier_.Assume(And(Le(begin, var), Lt(var, end)));
    return var;
  }
  Expr Define(const char* name, Expr value) {
    const Expr var = context_.NewVar(name, value.type(), value.range());
    simplifier_.Define(var, value);
    return var;
  }
  Expr Data(Scalar type, Expr index) {
    return Load(buffer_, type, {&index, 1}, context_.Bool(true));
  }
  void ExpectSimplified(const Table& table) {
    for (const auto& [e, expected] : table) {
      EXPECT_EQ(ToString(simplifier_.Simplify(e)), expected) << ToString(e);
    }
  }

  Context context_;
  Simplifier simplifier_{context_};
  Expr buffer_ = context_.NewVar("a", Scalar::kBuffer);
  Expr h_ = Size("H");
  Expr w_ = Size("W");
};

TEST_F(SimplifierTest, FormsStopAtWhatMayWrap) {
  const Expr k = context_.NewVar("k", kIndexType);
  EXPECT_EQ(LinearForm::Of((w_ + 1) * 3 - w_), (LinearForm{{{w_, 2}}, 3}));
  EXPECT_EQ(LinearForm::Of(k + 1), LinearForm::Atom(k + 1));
  EXPECT_FALSE(simplifier_.Prove(Lt(k, k + 1)));
  EXPECT_EQ(simplifier_.Simplify(k + 1 - 1), k);
  simplifier_.Assume(Lt(k, 100));
  EXPECT_TRUE(simplifier_.Prove(Lt(k, k + 1)));
}

TEST_F(SimplifierTest, ExactStaysExact) {
  const Expr k = context_.NewVar("k", kIndexType);
  simplifier_.Assume(Inside(k, w_));
  EXPECT_FALSE(simplifier_.Simplify(Clamp(k, w_) * 4 + 1).may_wrap());
}

TEST_F(SimplifierTest, FoldsAsTheLanguageSays) {
  auto i8 = [&](int64_t v) { return context_.Int(Scalar::kI8, v); };
  const Expr big = context_.Int(Scalar::kU64, -1);
  const std::pair<Expr, int64_t> table[] = {
      {i8(127) + 1, -128},
      {i8(-7) / 2, -4},
      {i8(-7) % 2, 1},
      {i8(7) % -2, -1},
      {i8(7) / 0, 0},
      {i8(-128) / -1, -128},
      {Unary(Op::kAbs, i8(-128)), -128},
      {Binary(Op::kShr, i8(-5), i8(8)), -1},
      {Binary(Op::kShl, i8(5), i8(-1)), 0},
      {big / 2, std::numeric_limits<int64_t>::max()},
      {Lt(1, big), 1},
      {Cast(Scalar::kBool, i8(2)), 1}};
  for (const auto& [e, value] : table) {
    EXPECT_TRUE(simplifier_.Simplify(e).Is(value)) << ToString(e);
  }
  const Expr f = context_.NewVar("f", Scalar::kF32);
  for (Expr e : {f + 0, f * 0, f - f, Eq(f, f), Not(Lt(f, 1))}) {
    EXPECT_EQ(simplifier_.Simplify(e), e);
  }
}

TEST_F(SimplifierTest, Arithmetic) {
  const Expr a = Index("a");
  const Expr b = Loop("b", 0, context_.Index(8));
  const Expr n = context_.NewVar("n", Scalar::kU8);
  const Expr narrow = Cast(Scalar::kI32, n);
  ExpectSimplified({
      {b + 2 + a - b * 2 + 1, "a - b + 3"},
      {(a * 8 + b) / 8, "a"},
      {(a * 8 + b) % 8, "b"},
      {(a * 8 + b) / 16, "a / 2"},
      {(a * 8 + b) % 16, "a % 2 * 8 + b"},
      {(a / 2 + 1) / 3, "(a + 2) / 6"},
      {a % 12 % 4, "a % 4"},
      {a / 4 * 4 + a % 4, "a"},
      {a - a / 4 * 4, "a % 4"},
      {a + Min(8, w_ - a), "min(W, a + 8)"},
      {Min(a + w_, a + h_), "min(H, W) + a"},
      {Min(a + 1, w_ + 1) - Min(w_, a), "1"},
      {Min(Min(a + 1, w_), Min(a, w_ + b)), "min(W, a)"},
      {Min(Clamp(a - 1, w_), Clamp(a + 1, w_)), "max(0, min(W - 1, a - 1))"},
      {Cast(Scalar::kI64, narrow * 2 + 1), "i64(n) * 2 + 1"},
      {Cast(Scalar::kI64, Cast(Scalar::kI8, b)), "b"},
      {Le(16, Min(16, w_ - a)), "a + 15 < W"},
      {And(Lt(a, w_), Lt(a + 1, w_)), "a + 1 < W"},
      {And(Lt(a, 3), Lt(5, a)), "false"},
      {Select(Lt(a, w_), a, w_), "min(W, a)"},
  });
  const Expr pixel = Cast(Scalar::kI32, Data(Scalar::kU8, a));
  EXPECT_EQ(simplifier_.Simplify(Cast(Scalar::kI64, pixel + 1)).op(),
            Op::kCast);
}

TEST_F(SimplifierTest, Vectors) {
  const Expr x = Loop("x", 0, w_ / 8);
  const Expr lanes = Ramp(x * 8, context_.Index(1), 8);
  EXPECT_TRUE(IsAllTrue(simplifier_.Simplify(Lt(lanes, Broadcast(w_, 8)))));
  EXPECT_FALSE(simplifier_.Prove(Lt(lanes + 1, Broadcast(w_, 8))));
  const Expr masked = Load(buffer_, Scalar::kF32, {&lanes, 1}, Lt(lanes, 0));
  EXPECT_EQ(simplifier_.Simplify(masked), context_.Number(masked.type(), 0));
}

TEST_F(SimplifierTest, FactsEndWithTheirScopeAndIgnoreLoads) {
  const Expr e = Min(w_, h_);
  {
    const Simplifier::Scope scope(simplifier_);
    simplifier_.Assume(Lt(w_, h_));
    EXPECT_EQ(simplifier_.Simplify(e), w_);
  }
  EXPECT_EQ(simplifier_.Simplify(e).op(), Op::kMin);
  const Expr small = Lt(Data(Scalar::kI64, w_), 5);
  simplifier_.Assume(small);
  EXPECT_FALSE(simplifier_.Prove(small));
}

TEST_F(SimplifierTest, SplitLoopsAndBoxes) {
  const Expr b = Loop("b", 0, (h_ + 131) / 132);
  const Expr io = Loop("io", 0, (Min(132, h_ - b * 132) + 5) / 6);
  const Expr min = Define("f.min", b * 132 + io * 6);
  const Expr max = Define("f.max", Min(Min(min + 5, b * 132 + 131), h_ - 1));
  EXPECT_EQ(simplifier_.UpperBound(max - min + 1), 6);
  EXPECT_EQ(simplifier_.LowerBound(max - min + 1), 1);
  EXPECT_EQ(simplifier_.UpperBound((max - min + 6) / 6), 1);
  const Expr jo = Loop("jo", 0, (max - min + 4) / 4);
  const Expr ji = Loop("ji", 0, Min(4, max - min + 1 - jo * 4));
  const Expr i = min + jo * 4 + ji;
  EXPECT_TRUE(simplifier_.Prove(Inside(i, h_)));
  EXPECT_FALSE(simplifier_.Prove(Inside(i + 1, h_)));
  EXPECT_TRUE(simplifier_.Prove(Inside(Clamp(Index("y"), h_), h_)));
}

TEST_F(SimplifierTest, FusedIndicesAndMultiples) {
  const Expr f = Loop("f", 0, h_ * w_);
  EXPECT_TRUE(simplifier_.Prove(Inside(f / w_, h_)));
  EXPECT_TRUE(simplifier_.Prove(Inside(f % w_, w_)));
  const Expr y = Index("y");
  EXPECT_TRUE(simplifier_.Prove(Inside(Select(Inside(y, w_), y, y % w_), w_)));
  simplifier_.Assume(Eq(w_ % 16, 0));
  const Expr xo = Loop("xo", 0, (w_ + 15) / 16);
  ExpectSimplified({{Min(16, w_ - xo * 16), "16"}, {w_ % 4, "0"}});
}

TEST_F(SimplifierTest, LongChainsAndSharedGraphs) {
  Expr end = w_;
  Expr box = Min(h_, w_);
  Expr shared = h_;
  for (int i = 0; i < 2000; ++i) {
    end = Define("end", end + 1);
    box = Define("box", Min(box + 1, w_));
    shared = i < 200 ? Max(Min(shared + 1, w_), shared / 2) : shared;
  }
  EXPECT_TRUE(simplifier_.Prove(Eq(end, w_ + 2000)));
  EXPECT_TRUE(simplifier_.Prove(Le(box, h_ + 2000)));
  EXPECT_TRUE(simplifier_.Prove(Le(0, shared)));
}

TEST_F(SimplifierTest, SolvesForALoopVariable) {
  const Expr x = Index("x");
  const auto solved = SolveFor(x, And(Inside(x * 4 - 1, w_), Lt(3, h_)));
  const Iterations found = solved.value_or(Iterations());
  ASSERT_EQ(found.begins.size() + found.ends.size(), 2);
  ExpectSimplified({{found.begins[0], "1"}, {found.ends[0], "W / 4 + 1"}});
  EXPECT_EQ(found.conditions, std::vector{Lt(3, h_)});
  EXPECT_FALSE(SolveFor(x, Eq(x % 2, 0)));
  EXPECT_FALSE(SolveFor(x, Lt(Min(x, 5), w_)));
}

class BoundsTest : public SimplifierTest {
 protected:
  Expr Varying(const char* name, Operand first, Expr last) {
    const Expr min = simplifier_.Simplify(first + context_.Index(0));
    const Expr var =
        context_.NewVar(name, kIndexType, {min.range().min, last.range().max});
    intervals_[var] = {min, last};
    return var;
  }
  static std::string Text(const Interval& interval) {
    return (interval.min ? ToString(interval.min) : "?") + " to " +
           (interval.max ? ToString(interval.max) : "?");
  }

  ExprMap<Interval> intervals_;
  Bounds bounds_{simplifier_, [this](Expr leaf) {
                   const auto found = intervals_.find(leaf);
                   return found == intervals_.end()
                              ? std::nullopt
                              : std::optional(found->second);
                 }};
};

TEST_F(BoundsTest, Indices) {
  const Expr lo = Index("lo");
  const Expr hi = Index("hi");
  const Expr xo = Varying("xo", 0, (hi - lo + 8) / 8 - 1);
  const Expr xi = Varying("xi", 0, Min(8, hi - lo + 1 - xo * 8) - 1);
  const Expr i = Varying("i", 0, w_ - 1);
  const Expr j = Varying("j", i, w_ - 1);
  const Expr k = Varying("k", 1, context_.Index(3));
  const Expr x = lo + xo * 8 + xi;
  const Expr word = Cast(Scalar::kI64, Data(Scalar::kI32, i));
  const Expr level = Max(Min(Data(Scalar::kF32, i), 15), 0);
  const Expr radius = Cast(Scalar::kI64, context_.NewVar("r", Scalar::kU8));
  const Table table = {
      {x, "lo to hi"},
      {x * 2 + 1, "lo * 2 + 1 to hi * 2 + 1"},
      {(x + 1) / 2, "(lo + 1) / 2 to (hi + 1) / 2"},
      {j - i, "0 to W - 1"},
      {x % h_, "0 to max(0, H - 1)"},
      {x / h_, "lo / H to hi / H"},
      {i * k, "0 to W * 3 - 3"},
      {k * radius, "i64(r) to i64(r) * 3"},
      {Unary(Op::kAbs, k - 2), "0 to 1"},
      {Operand::Apply(Op::kBitOr, Operand::Apply(Op::kShl, i, 1), 1),
       "1 to W * 2 - 1"},
      {Operand::Apply(Op::kBitXor, i, 1), "0 to (W + 1) / 2 * 2 - 1"},
      {Operand::Apply(Op::kBitAnd, x, -8), "lo / 8 * 8 to hi / 8 * 8"},
      {Operand::Apply(Op::kBitAnd, 7, k + 8), "1 to 3"},
      {(h_ + k) % w_,
       "select((H + 3) / W == (H + 1) / W, (H + 1) % W, 0) to "
       "select((H + 3) / W == (H + 1) / W, (H + 3) % W, "
       "min(H + 3, max(0, W - 1)))"},
      {(h_ + k) % 16, "0 to min(15, H + 3)"},
      {word, "? to ?"},
      {Max(word, lo), "lo to ?"},
      {Clamp(word, w_), "0 to max(0, W - 1)"},
      {Cast(Scalar::kI64, Data(Scalar::kU8, i)), "0 to 255"},
      {Cast(Scalar::kI64, Cast(Scalar::kI32, level)), "0 to 15"},
      {Select(Inside(word, w_), word, context_.Index(0)), "0 to max(0, W - 1)"},
  };
  for (const auto& [e, expected] : table) {
    EXPECT_EQ(Text(bounds_.Of(e)), expected) << ToString(e);
  }
  Interval hull = bounds_.Of(x);
  for (int tap = -4; tap <= 4; ++tap) {
    hull = bounds_.Hull(hull, bounds_.Of(x + tap));
  }
  EXPECT_EQ(Text(hull), "lo - 4 to hi + 4");
  EXPECT_EQ(Text(bounds_.Of(i - 1, Le(1, i))), "0 to W - 2");
  EXPECT_EQ(ToString(bounds_.Always(Inside(x, w_))), "0 <= lo and hi < W");
  EXPECT_EQ(ToString(bounds_.Sometimes(Inside(x, w_))), "0 <= hi and lo < W");
}

}  // namespace
}  // namespace heddle
