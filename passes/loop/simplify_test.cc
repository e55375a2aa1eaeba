// Each test checks the shape that simplifying and partitioning make, and that
// the meaning is kept.

#include "heddle/passes/loop/simplify.h"

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/partition.h"
#include "heddle/passes/loop/test_function.h"

namespace heddle {
namespace {

class SimplifyTest : public ::testing::Test, public TestFunction {
 protected:
  std::string After(const std::vector<Pass>& passes, Block body) {
    function.body = std::move(body);
    const absl::Status status = Apply(passes);
    EXPECT_TRUE(status.ok()) << status.message();
    return "\n" + ToString(function.body);
  }
  std::string Simplified(Block body) {
    return After({{"simplify", SimplifyFunction}}, std::move(body));
  }
  std::string Partitioned(Block body) {
    return After({{"simplify", SimplifyFunction},
                  {"partition", PartitionLoops},
                  {"simplify", SimplifyFunction}},
                 std::move(body));
  }

  For Loop(Expr var, Expr end, Block body, LoopKind kind = LoopKind::kSerial,
           int max_extent = 0) const {
    return {var, Index(0), end, kind, max_extent, std::move(body)};
  }
  Expr Clamp(Expr i) const { return Max(Min(i, n - 1), 0); }
  Expr Inside(Expr i) const { return And(Le(0, i), Lt(i, n)); }
  Store Out(Expr value) const { return Set(out, {x}, value); }
};

TEST_F(SimplifyTest, GuardsBecomeBounds) {
  const Expr i = Var("i");
  EXPECT_EQ(Simplified({Loop(
                x, n,
                {Let{i, x - 1}, If{And(Le(0, i), Lt(2, n)),
                                   {Out(At(a, {Clamp(i)}, Inside(i)))}}})}),
            R"(
if 3 <= N {
  for x in 1..N {
    out[x] = a[x - 1]
  }
}
)");
}

TEST_F(SimplifyTest, IdleStatementsGo) {
  const Expr t = NewBuffer("t");
  const Expr v = context().NewVar("v", Scalar::kI32);
  EXPECT_EQ(Simplified({Loop(x, n,
                             {Assert{Inside(x), "x"}, Let{v, At(a, {x})},
                              Temp(t, n, Memory::kHeap), Set(t, {x}, v),
                              Free{t}, Store{out, {x}, v, Lt(x, 0)}})}),
            "\n");
}

TEST_F(SimplifyTest, LoadsStayWhereTheyAre) {
  const Expr v = context().NewVar("v", Scalar::kI32);
  const Expr positive = Lt(0, At(out, {x}));
  EXPECT_EQ(Simplified({Loop(x, n,
                             {Let{v, At(out, {x})}, If{positive, {Out(-v)}},
                              If{positive, {Out(v + 1)}}})}),
            R"(
for x in 0..N {
  let v: i32 = out[x]
  if 0 < out[x] {
    out[x] = -v
  }
  if 0 < out[x] {
    out[x] = v + 1
  }
}
)");
}

TEST_F(SimplifyTest, ShortLoopsBecomeLetsAndIfsMerge) {
  EXPECT_EQ(
      Simplified({Loop(x, Min(n, 1), {Out(I32(1))}),
                  Loop(x, Min(n, 1), {AddTo(bins, {x}, At(a, {x}))}),
                  Loop(x, Min(n, 3), {Out(I32(2))}, LoopKind::kUnrolled, 8)}),
      R"(
if 1 <= N {
  out[0] = 1
  bins[0] += a[0]
}
unrolled(3) x in 0..min(3, N) {
  out[x] = 2
}
)");
}

TEST_F(SimplifyTest, FreesAScalarInteriorOfEachKindOfBorder) {
  const Expr wrapped = Select(Inside(x + 2), x + 2, (x + 2) % n);
  const Expr padded =
      Select(Inside(x - 2), At(a, {x - 2}, Inside(x - 2)), I32(7));
  EXPECT_EQ(Partitioned({Loop(x, n,
                              {Out(At(a, {Clamp(x - 1)}) + At(a, {wrapped}) +
                                   padded + At(a, {(x + 1) % n}))})}),
            R"(
let x.interior_begin: i64 = min(2, N)
for x in 0..x.interior_begin {
  out[x] = a[0] + a[select(x + 2 < N, x + 2, (x + 2) % N)] + 7 + a[(x + 1) % N]
}
let x.interior_end: i64 = max(N - 2, x.interior_begin)
for x in x.interior_begin..x.interior_end {
  out[x] = a[x - 1] + a[x + 2] + a[x - 2] + a[x + 1]
}
for x in x.interior_end..N {
  out[x] = a[x - 1] + a[(x + 2) % N] + select(2 <= x, a[x - 2 if 2 <= x], 7) + a[(x + 1) % N]
}
)");
}

TEST_F(SimplifyTest, FreesVectorsAndLeavesInvariantClamps) {
  const Expr y = Var("y");
  const Expr blur =
      At(m, {Clamp(y - 1), Clamp(x - 1)}) + At(m, {Clamp(y - 1), Clamp(x + 1)});
  EXPECT_EQ(
      Partitioned({Loop(
          y, n, {Chunked(LoopKind::kVector, 4, {AddTo(out, {x}, blur)})})}),
      R"(
for y in 0..N {
  vector(4) x in 0..min(4, N) {
    out[x] += m[max(0, y - 1), max(0, x - 1)] + m[max(0, y - 1), min(N - 1, x + 1)]
  }
  let xo.interior_end: i64 = max(1, (N + 3) / 4 - 1)
  for xo in 1..xo.interior_end {
    vector(4) x in xo * 4..xo * 4 + 4 {
      out[x] += m[max(0, y - 1), x - 1] + m[max(0, y - 1), x + 1]
    }
  }
  if xo.interior_end < (N + 3) / 4 {
    vector(4) x in xo.interior_end * 4..N {
      out[x] += m[max(0, y - 1), x - 1] + m[max(0, y - 1), min(N - 1, x + 1)]
    }
  }
}
)");
}

TEST_F(SimplifyTest, FillsARegisterTile) {
  const Expr jo = Var("jo");
  const Expr ko = Var("ko");
  const Expr ki = Var("ki");
  const Expr j = Var("j");
  const Expr t = NewBuffer("t");
  const Expr k = ko * 2 + ki;
  auto columns = [&](Stmt stmt) {
    return Loop(j, Min(4, n - jo * 4), {std::move(stmt)}, LoopKind::kVector, 4);
  };
  const For step =
      Loop(ki, Min(2, n - ko * 2),
           {columns(AddTo(t, {j}, At(a, {k}) * At(m, {k, jo * 4 + j})))},
           LoopKind::kUnrolled, 2);
  EXPECT_EQ(Partitioned({Loop(
                jo, (n + 3) / 4,
                {Temp(t, Index(4), Memory::kRegister),
                 columns(Set(t, {j}, I32(0))), Loop(ko, (n + 1) / 2, {step}),
                 columns(Set(out, {jo * 4 + j}, At(t, {j})))})}),
            R"(
for jo in 0..(N + 3) / 4 {
  allocate t: i32[4] in register(4) strides [1]
  if jo * 4 + 3 < N {
    vector(4) j in 0..4 {
      t[j] = 0
    }
  } else {
    vector(4) j in 0..N - jo * 4 {
      t[j] = 0
    }
  }
  let ko.interior_end: i64 = N / 2
  if jo * 4 + 3 < N {
    for ko in 0..ko.interior_end {
      unrolled(2) ki in 0..2 {
        vector(4) j in 0..4 {
          t[j] += a[ko * 2 + ki] * m[ko * 2 + ki, jo * 4 + j]
        }
      }
    }
  }
  for ko in select(jo * 4 + 3 < N, ko.interior_end, 0)..(N + 1) / 2 {
    for ki in 0..min(2, N - ko * 2) {
      vector(4) j in 0..min(4, N - jo * 4) {
        t[j] += a[ko * 2 + ki] * m[ko * 2 + ki, jo * 4 + j]
      }
    }
  }
  if jo * 4 + 3 < N {
    vector(4) j in 0..4 {
      out[jo * 4 + j] = t[j]
    }
  } else {
    vector(4) j in 0..N - jo * 4 {
      out[jo * 4 + j] = t[j]
    }
  }
}
)");
}

TEST_F(SimplifyTest, AParallelLoopChooses) {
  EXPECT_EQ(Partitioned({Loop(x, n, {Out(At(a, {Clamp(x + 1)}))},
                              LoopKind::kParallel)}),
            R"(
parallel x in 0..N {
  if x + 1 < N {
    out[x] = a[x + 1]
  } else {
    out[x] = a[N - 1]
  }
}
)");
}

TEST_F(SimplifyTest, AFusedLoopChooses) {
  const Expr f = Var("f");
  const Expr j = Var("j");
  const Expr first = f % ((n + 3) / 4) * 4;
  const For lanes = Loop(j, Min(4, n - first), {AddTo(out, {first + j}, f)},
                         LoopKind::kVector, 4);
  const std::string text = Partitioned({Loop(f, (n + 3) / 4 * 2, {lanes})});
  EXPECT_NE(text.find("vector(4) j in 0..4 {"), std::string::npos) << text;
}

TEST_F(SimplifyTest, AVectorOfAFusedLoopStaysInOneRow) {
  const Expr f = Var("f");
  const Expr j = Var("j");
  const Expr at = f * 4 + j;
  const For lanes =
      Loop(j, Index(4), {AddTo(out, {at % n}, At(m, {at / n, at % n}))},
           LoopKind::kVector, 4);
  const std::string text = Partitioned({Loop(f, n / 4 * 4, {lanes})});
  EXPECT_NE(text.find("m[f * 4 / N, f * 4 % N + j]"), std::string::npos)
      << text;
}

TEST_F(SimplifyTest, AnAssertionPassesInTheInterior) {
  // It fails at the sample point, where N is large.
  const std::string text = Partitioned(
      {Loop(x, n, {Assert{Lt(x, 1000), "too far"}, Out(At(a, {x}))})});
  EXPECT_NE(text.find("for x in 0..x.interior_end {\n  out[x] = a[x]\n}"),
            std::string::npos)
      << text;
}

TEST_F(SimplifyTest, LeavesWhatDependsOnData) {
  const Expr index = Cast(Scalar::kI64, At(a, {x}));
  Partitioned(
      {Loop(x, n, {Out(Select(Eq(x % 2, 0), At(a, {Clamp(index)}), I32(0)))})});
  int loops = 0;
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    loops += std::holds_alternative<For>(stmt) ? 1 : 0;
  });
  EXPECT_EQ(loops, 1);
}

}  // namespace
}  // namespace heddle
