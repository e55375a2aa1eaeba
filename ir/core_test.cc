// Types, expressions, traversals, diagnostics, the printer and the verifier.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/ir/verifier.h"

namespace heddle {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class IrTest : public ::testing::Test {
 protected:
  // f(a: f32[N]) -> (b: f32[N])
  IrTest() {
    f.context = context;
    f.name = "f";
    f.sizes = {n};
    for (Expr symbol : {a, b}) {
      f.parameters.push_back(c.NewVar(symbol.name(), Scalar::kHandle));
      f.buffer_map.push_back({f.parameters.back(),
                              {symbol, Scalar::kF32, {{c.Index(0), n}}},
                              1,
                              symbol == a ? BufferBinding::Access::kRead
                                          : BufferBinding::Access::kWrite});
    }
  }

  Expr At(Expr symbol, const std::vector<Expr>& indices) {
    return Load(symbol, Scalar::kF32, indices, yes);
  }
  Store Set(Expr symbol, Expr index, Expr value) {
    return {symbol, {index}, value, yes};
  }
  Allocate Temp(Expr size, Memory memory) {
    return {{t, Scalar::kF32, {{zero, size, 0, {{size, c.Index(1)}}}}},
            {size},
            memory};
  }

  std::shared_ptr<Context> context = std::make_shared<Context>();
  Context& c = *context;
  Expr n = c.NewVar("N", kIndexType, {0, kSizeLimit - 1});
  Expr x = c.NewVar("x", kIndexType);
  Expr y = c.NewVar("y", kIndexType);
  Expr a = c.NewVar("a", Scalar::kBuffer);
  Expr b = c.NewVar("b", Scalar::kBuffer);
  Expr t = c.NewVar("t", Scalar::kBuffer);
  Expr yes = c.Bool(true);
  Expr zero = c.Index(0);
  Expr one = c.Float(Scalar::kF32, 1);
  Function f;
};

TEST(TypeTest, NamesAndSizes) {
  for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
    const auto scalar = static_cast<Scalar>(i);
    EXPECT_EQ(ParseScalar(Type(scalar).ToString()), scalar);
  }
  EXPECT_FALSE(ParseScalar("pointer").has_value());
  EXPECT_EQ(Type(Scalar::kBf16, 8).ToString(), "bf16x8");
  EXPECT_EQ(Type(Scalar::kBf16, 8).bits(), 16);
}

TEST_F(IrTest, EqualExpressionsAreOneNode) {
  EXPECT_EQ(x + y * 2, x + y * 2);
  EXPECT_NE(x + y, y + x);
  EXPECT_NE(c.NewVar("x", kIndexType), x);
  EXPECT_NE(c.Int(Scalar::kI32, 1), c.Index(1));
  EXPECT_NE(c.Float(Scalar::kF32, 0.0), c.Float(Scalar::kF32, -0.0));
}

TEST_F(IrTest, ConstantsTakeTheirTypesValues) {
  EXPECT_EQ(c.Int(Scalar::kI8, 200).int_value(), -56);
  EXPECT_EQ(c.Int(Scalar::kU8, -1).int_value(), 255);
  EXPECT_EQ(c.Float(Scalar::kF16, 2049).float_value(), 2048);
  EXPECT_EQ(c.Float(Scalar::kF16, 2051).float_value(), 2052);
  EXPECT_EQ(c.Float(Scalar::kF16, 65519).float_value(), 65504);
  EXPECT_TRUE(std::isinf(c.Float(Scalar::kF16, 65520).float_value()));
  EXPECT_EQ(c.Float(Scalar::kBf16, 257).float_value(), 256);
}

// The result for 8-bit operands, before it wraps.
int Exactly(Op op, int a, int b) {
  const int quotient =
      b == 0 ? 0 : static_cast<int>(std::floor(static_cast<double>(a) / b));
  const bool shifts_out = b < 0 || b >= 8;
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return quotient;
    case Op::kMod:
      return b == 0 ? 0 : a - quotient * b;
    case Op::kMin:
      return std::min(a, b);
    case Op::kMax:
      return std::max(a, b);
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::abs(a);
    case Op::kShl:
      return shifts_out ? 0 : a * (1 << b);
    case Op::kShr:
      return a >> (shifts_out ? 8 : b);
    case Op::kBitAnd:
      return a & b;
    case Op::kBitOr:
      return a | b;
    default:
      return a ^ b;
  }
}

void ExpectRangeHolds(Op op, Expr a, Expr b) {
  const Expr e =
      op == Op::kNeg || op == Op::kAbs ? Unary(op, a) : Binary(op, a, b);
  const auto ends = [](Expr var) {
    return std::pair(static_cast<int>(var.range().min),
                     static_cast<int>(var.range().max));
  };
  for (auto [i, last_i] = ends(a); i <= last_i; ++i) {
    for (auto [j, last_j] = ends(b); j <= last_j; ++j) {
      const int exact = Exactly(op, i, j);
      const int64_t value = e.context().Int(e.type(), exact).int_value();
      ASSERT_TRUE(e.range().Contains({value, value}) &&
                  (e.may_wrap() || value == exact))
          << OpName(op) << " of " << i << " and " << j;
    }
  }
}

TEST_F(IrTest, RangesHoldEveryValue) {
  const ValueRange ranges[] = {{-128, -120}, {-9, -1}, {-3, 4},    {0, 0},
                               {0, 7},       {2, 9},   {120, 130}, {250, 255}};
  for (const Scalar type : {Scalar::kI8, Scalar::kU8}) {
    for (const ValueRange& left : ranges) {
      for (const ValueRange& right : ranges) {
        const Expr i = c.NewVar("i", type, left);
        const Expr j = c.NewVar("j", type, right);
        for (int op = static_cast<int>(Op::kAdd);
             op <= static_cast<int>(Op::kBitXor); ++op) {
          ExpectRangeHolds(static_cast<Op>(op), i, j);
        }
      }
    }
  }
}

TEST_F(IrTest, TraversalsMeetEachNodeOnce) {
  Expr e = x + y;
  for (int i = 0; i < 100; ++i) {
    e = e * e;
  }
  int visits = 0;
  Walk(e, [&](Expr) { return ++visits > 0; });
  EXPECT_EQ(visits, 103);
  EXPECT_THAT(FreeVars(Substitute(e, x, n)), ElementsAre(n, y));
  EXPECT_TRUE(Uses(e, y));
  EXPECT_FALSE(Uses(e, n));
  EXPECT_LT(ToString(e).size(), 4000U);
}

TEST_F(IrTest, SubstitutionIsSimultaneous) {
  EXPECT_EQ(Substitute(x - y, {{x, y}, {y, x}}), y - x);
  EXPECT_THAT(Flatten(Op::kAdd, x + (y * 2 + n)), ElementsAre(x, y * 2, n));
  Block block = {If{Lt(x, n), {Set(b, x, one)}}};
  MapExprs(block, [&](Expr e) { return Substitute(e, x, y); });
  EXPECT_EQ(ToString(block), "if y < N {\n  b[y] = 1.0\n}\n");
}

TEST(DiagnosticTest, PointsAtTheSource) {
  const auto source =
      std::make_shared<const Source>(Source{"k.hd", "first\né = totl\n"});
  const std::vector<std::string> names = {"other", "total"};
  const std::string text = Diagnostic({source, 11, 15}, "unknown name")
                               .Note({source, 0, 5}, "see here")
                               .Suggest("totl", names)
                               .text();
  EXPECT_THAT(text, HasSubstr("k.hd:2:5: error: unknown name\n"));
  EXPECT_THAT(text, HasSubstr("^~~~\nk.hd:1:1: note: see here\n"));
  EXPECT_THAT(text, HasSubstr("help: did you mean `total`?"));
  EXPECT_EQ(Diagnostic({}, "no").Suggest("zzz", names).text(), "error: no");
  const std::string huge(1 << 20, 'x');
  const std::vector<std::string> near = {huge + "a"};
  EXPECT_EQ(Diagnostic({}, "no").Suggest(huge, near).text(), "error: no");
}

TEST_F(IrTest, PrintsExpressionsAsSource) {
  const Expr ramp = Ramp(x, c.Index(2), 4);
  const Expr sum = Reduction{Reducer::kSum,
                             {{y, zero, n, c.Index(2), true}},
                             Lt(y, x),
                             Read(a, Scalar::kF32, {{y}}, c.NewSite({}))}
                       .ToExpr();
  const std::pair<Expr, const char*> cases[] = {
      {x - (y - 1) - n, "x - (y - 1) - N"},
      {(x + y) * -(x % 2), "(x + y) * -(x % 2)"},
      {Eq(Lt(x, y), Not(Le(x, 0))), "(x < y) == (not x <= 0)"},
      {And(Or(Lt(x, 0), Lt(y, 0)), Ne(x, y)), "(x < 0 or y < 0) and x != y"},
      {Min(x, c.NewVar("x", kIndexType)), "min(x, x.1)"},
      {Cast(Scalar::kF32, x) * c.Float(Scalar::kF32, 0.1), "f32(x) * 0.1"},
      {c.Int(Scalar::kU64, -1), "18446744073709551615"},
      {sum, "sum(y in 0..N step 2 reverse where y < x: a[y])"},
      {Load(a, Scalar::kF32, {{ramp}}, Lt(ramp, Broadcast(n, 4))),
       "a[ramp(x, 2, 4) if ramp(x, 2, 4) < x4(N)]"},
      {FoldLanes(Op::kMax, Shuffle(ramp, {{1, 0}})),
       "fold_max(shuffle(ramp(x, 2, 4), 1, 0))"},
      {ReadTensor(f.parameters[0], TensorField::kStride, 1), "stride(a, 1)"},
  };
  for (const auto& [e, text] : cases) {
    EXPECT_EQ(ToString(e), text);
  }
}

TEST_F(IrTest, PrintsAFunction) {
  Store add = Set(b, x, At(t, {y}));
  add.combine = Op::kAdd;
  add.atomic = true;
  f.body = {For{
      x,
      zero,
      n,
      LoopKind::kParallel,
      0,
      {Temp(c.Index(2), Memory::kStack), Let{y, x % 2},
       Assert{Le(0, y), "y is {}", {y}}, Set(t, y, At(a, {x})), add, Free{t}}}};
  EXPECT_TRUE(Verify(f).ok()) << Verify(f);
  EXPECT_EQ(ToBriefString(f), R"(heddle ir 1
function f(a: handle, b: handle) {
  size N
  in a.1: f32[N] of a
  out b.1: f32[N] of b
  parallel x in 0..N {
    allocate t: f32[2] in stack(2) strides [1]
    let y: i64 = x % 2
    assert 0 <= y, "y is {}", y
    t[y] = a.1[x]
    atomic b.1[x] += t[y]
    free t
  }
}
)");
}

TEST_F(IrTest, VerifierFindsEachBreach) {
  const Expr ramp = Ramp(zero, c.Index(1), 4);
  const std::pair<Block, const char*> cases[] = {
      {{Set(b, x, one)}, "`x` is not in scope, in:\nb[x] = 1.0"},
      {{If{yes, {Let{x, n}}}, Let{y, x}}, "`x` is not in scope"},
      {{Let{x, n}, Let{x, n}}, "inside its own scope"},
      {{Let{x, one}}, "another type"},
      {{Let{x, Unary(Op::kSqrt, n)}}, "wrong types"},
      {{Set(b, zero, n)}, "another element type"},
      {{Set(b, ramp, one)}, "lanes"},
      {{Set(b, zero, At(a, {zero, zero}))}, "each dimension"},
      {{Set(b, zero, Read(a, Scalar::kF32, {{zero}}, 0))}, "in a kernel"},
      {{Set(f.parameters[1], zero, one)}, "is a handle"},
      {{Set(a, zero, one)}, "read-only"},
      {{Temp(n, Memory::kHeap), Free{t}, Set(t, zero, one)}, "freed"},
      {{Temp(n, Memory::kHeap), If{yes, {Free{t}}}}, "block that frees it"},
      {{Temp(n, Memory::kStack)}, "constant size"},
      {{For{x, zero, n, LoopKind::kVector}}, "no max_extent"},
      {{For{x, zero, c.Index(5), LoopKind::kUnrolled, 4}}, "longer"},
      {{If{Lt(ramp, ramp)}}, "no scalar condition"},
      {{Assert{yes, "{} {}", {n}}}, "each {}"},
  };
  for (const auto& [body, complaint] : cases) {
    f.body = body;
    const absl::Status status = Verify(f);
    EXPECT_TRUE(absl::IsInternal(status)) << complaint;
    EXPECT_THAT(status.message(), HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace heddle
