// Each test checks the shape that the passes make, and that the meaning is
// kept.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/printer.h"
#include "heddle/passes/loop/accumulate.h"
#include "heddle/passes/loop/flatten.h"
#include "heddle/passes/loop/narrow.h"
#include "heddle/passes/loop/test_function.h"
#include "heddle/passes/loop/unmask.h"
#include "heddle/passes/loop/unpack.h"
#include "heddle/passes/loop/unroll.h"
#include "heddle/passes/loop/vectorize.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

auto Lacks(const char* text) { return ::testing::Not(HasSubstr(text)); }

class PassTest : public ::testing::Test, public TestFunction {
 protected:
  // The text after the checks of the arguments.
  std::string Lowered(Block body) {
    const Function blank = function;
    function.body = std::move(body);
    const absl::Status status = Apply({{{"unroll", UnrollLoops},
                                        {"unpack", UnpackHandles},
                                        {"flatten", FlattenBuffers},
                                        {"vectorize", VectorizeLoops},
                                        {"accumulate", AccumulateInLanes},
                                        {"unmask", UnmaskLocalAccesses},
                                        {"narrow", NarrowVectors}}});
    EXPECT_TRUE(status.ok()) << status.message();
    last_ = std::exchange(function, blank);
    const std::string text = ToString(last_);
    return text.substr(text.find("data(bins)"));
  }

  std::string Whole(Block body, int lanes = 4) {
    return Lowered({WholeChunks(LoopKind::kVector, lanes, std::move(body))});
  }
  std::string WithTail(Block body, int lanes = 4) {
    return Lowered({Chunked(LoopKind::kVector, lanes, std::move(body))});
  }
  Store Out(Expr value) { return Set(out, {x}, value); }

  Function last_;
};

TEST_F(PassTest, RunnerNamesTheGuiltyPassAndStopsWhereAsked) {
  const std::vector<Pass> passes = {
      {"idle", [](Function&) {}},
      {"stray", [&](Function& f) { f.body.push_back(Out(I32(0))); }}};
  std::vector<std::string> seen;
  RunPassesOptions options = {"idle", [&](const Pass& pass, auto&, auto) {
                                seen.push_back(pass.name);
                              }};
  EXPECT_TRUE(RunPasses(passes, function, options).ok());
  options.stop_after = "idel";
  EXPECT_THAT(RunPasses(passes, function, options).message(),
              HasSubstr("no pass `idel`; the passes are idle, stray"));
  EXPECT_THAT(seen, ElementsAre("idle"));
  const absl::Status status = RunPasses(passes, function);
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_THAT(status.message(), AllOf(HasSubstr("after pass `stray`"),
                                      HasSubstr("`x` is not in scope")));
}

TEST(PipelineTest, NamesAreUnique) {
  std::vector<std::string> names;
  for (const Pass& pass : StandardPipeline()) {
    EXPECT_THAT(names, ::testing::Not(::testing::Contains(pass.name)));
    names.push_back(pass.name);
  }
}

TEST_F(PassTest, UnpackNamesTheWrongArgument) {
  function.buffer_map[2].buffer.dimensions[0].extent = n - 2;
  function.buffer_map[2].access = BufferBinding::Access::kWrite;
  UnpackHandles(function);
  const std::string once = ToString(function);
  UnpackHandles(function);
  EXPECT_EQ(ToString(function), once);

  auto call = [&](const std::vector<std::vector<int64_t>>& shapes,
                  uint8_t code = kDLInt) {
    std::vector<Tensor> tensors;
    std::vector<Argument> arguments;
    for (const std::vector<int64_t>& shape : shapes) {
      tensors.push_back(Tensor::Create({code, 32, 1}, shape).value());
      arguments.emplace_back(tensors.back().get());
    }
    return std::string(interp::RunLoops(function, arguments).message());
  };
  EXPECT_EQ(call({{3}, {3, 3}, {1}, {4}}), "");
  EXPECT_THAT(call({{3}, {3}, {1}, {4}}),
              HasSubstr("`m` has rank 1, but must have rank 2"));
  EXPECT_THAT(
      call({{3}, {3, 3}, {1}, {4}}, kDLFloat),
      AllOf(HasSubstr("`a` has the DLPack type (code 2, bits 32, lanes 1)"),
            HasSubstr("must have the type i32")));
  EXPECT_THAT(
      call({{3}, {3, 5}, {1}, {4}}),
      HasSubstr("`m` has size 5 in dimension 1, but must have size N = 3"));
  EXPECT_THAT(call({{1}, {1, 1}, {0}, {4}}),
              HasSubstr("`out` would have size N - 2 = -1 in dimension 0"));
}

TEST_F(PassTest, FlattenPutsTheConstantLast) {
  const Expr y = Var("y");
  const Expr i = Var("i");
  const Expr sum = At(m, {y, i - 1}) + At(m, {y, 1 + i});
  EXPECT_THAT(
      Lowered({For{y,
                   Index(0),
                   n,
                   LoopKind::kSerial,
                   0,
                   {For{i,
                        Index(1),
                        n - 1,
                        LoopKind::kSerial,
                        0,
                        {AddTo(out, {y}, sum)}}}}}),
      HasSubstr("m.1[y * m.stride0 + i - 1] + m.1[y * m.stride0 + i + 1]"));
}

TEST_F(PassTest, FlattenFollowsMinimaFoldsModesAndTables) {
  const Expr t = NewBuffer("t");
  const Expr table = NewBuffer("table");
  function.constants = {
      {{table, Scalar::kI32, {{Index(0), Index(2), 0, {{Index(2), Index(1)}}}}},
       {I32(5), I32(7)}}};
  // Rows from -2, in blocks of 4; columns folded by 3.
  const Allocate blocked = {
      {t,
       Scalar::kI32,
       {{Index(-2), n, 0, {{Index(4), Index(1)}, {n / 4 + 1, Index(12)}}},
        {Index(0), n, 3, {{Index(3), Index(4)}}}}},
      {n / 4 + 1, Index(12)}};
  auto over_x = [&](Store store) {
    return For{x, Index(0), n, LoopKind::kSerial, 0, {std::move(store)}};
  };
  EXPECT_THAT(
      Lowered({blocked,
               over_x(Set(t, {x - 2, x}, At(a, {x}) * At(table, {x % 2}))),
               over_x(Out(At(t, {x - 2, x}))), Free{t}}),
      AllOf(HasSubstr("allocate t: *i32"), HasSubstr("x % 3 * 4"),
            HasSubstr("free t")));
}

TEST_F(PassTest, UnrollGuardsOnlyWhatMayNotRun) {
  EXPECT_THAT(Lowered({WholeChunks(LoopKind::kUnrolled, 2, {Out(x)})}),
              AllOf(HasSubstr("out.1[xo * 2 + 1] ="), Lacks("if")));
  EXPECT_THAT(Lowered({Chunked(LoopKind::kUnrolled, 3, {Out(x)})}),
              AllOf(HasSubstr("if 2 < "), Lacks("unrolled")));
}

TEST_F(PassTest, UnrollReadsItsBoundsOnce) {
  const Expr i = Var("i");
  const Expr end = Min(Cast(Scalar::kI64, At(bins, {Index(0)})), 3);
  EXPECT_THAT(
      Lowered({Set(bins, {Index(0)}, I32(3)), For{i,
                                                  Index(0),
                                                  end,
                                                  LoopKind::kUnrolled,
                                                  3,
                                                  {Set(bins, {i}, I32(0))}}}),
      HasSubstr("let i.end"));
}

TEST_F(PassTest, RampsSurviveArithmeticAndLets) {
  const Expr back = Var("back");
  EXPECT_THAT(
      Whole({Let{back, n - 1 - x},
             Out(At(a, {back}) + At(m, {x, Index(0)}) + At(a, {Index(0)}))}),
      AllOf(HasSubstr(", -1, 4)]"), HasSubstr(", m.stride0, 4)]"),
            HasSubstr("x4(a.1[0])"), Lacks("if")));
}

TEST_F(PassTest, TailsCompareANarrowConstantRamp) {
  for (const int lanes : {2, 3, 16, 1024}) {
    EXPECT_THAT(WithTail({Out(At(a, {x}))}, lanes),
                HasSubstr(absl::StrCat("ramp(0, 1, ", lanes, ") < x", lanes,
                                       lanes > 16 ? "(i16(" : "(i32(")));
  }
  EXPECT_THAT(WithTail({Out(At(a, {x}))}, 1), Lacks("ramp"));
}

TEST_F(PassTest, UniformLoadsWaitForAnActiveLane) {
  const Expr is_large = Lt(9, At(a, {x}));
  EXPECT_THAT(WithTail({If{is_large, {Out(I32(1))}, {Out(I32(2))}}}),
              Lacks("fold_or"));
  EXPECT_THAT(WithTail({If{And(is_large, Lt(6, n)), {Out(At(a, {Index(6)}))}}}),
              HasSubstr("if fold_or("));
}

TEST_F(PassTest, InnerLoopsRunToTheLongest) {
  const Expr k = Var("k");
  auto sum = [&](Expr begin, Expr end) {
    return WithTail({For{k,
                         begin,
                         end,
                         LoopKind::kSerial,
                         0,
                         {Out(At(out, {x}) * 3 + At(a, {k}))}}});
  };
  EXPECT_THAT(sum(Index(0), x),
              AllOf(HasSubstr("0..fold_max("), HasSubstr("x4(a.1[k])")));
  EXPECT_THAT(sum(x, n), HasSubstr("for k in fold_min("));
  EXPECT_THAT(sum(x, x + 1), AllOf(HasSubstr("for k in 0..1"), Lacks("fold")));
  EXPECT_THAT(sum(x / 2, x), HasSubstr("0..fold_max("));
}

TEST_F(PassTest, TheInnermostVectorLoopWins) {
  const Expr k = Var("k");
  EXPECT_THAT(WithTail({For{k,
                            Index(0),
                            Index(3),
                            LoopKind::kVector,
                            3,
                            {AddTo(bins, {k}, At(a, {x}))}}}),
              AllOf(HasSubstr("ramp(0, 1, 3)"), Lacks(", 4)")));
}

TEST_F(PassTest, EachLaneGetsItsOwnBuffer) {
  const Expr t = NewBuffer("t");
  auto staged = [&](Expr size, Memory memory) {
    return WithTail({Temp(t, size, memory), Set(t, {size - 1}, At(a, {x})),
                     Out(At(t, {size - 1}))});
  };
  EXPECT_THAT(staged(Index(2), Memory::kRegister),
              AllOf(HasSubstr("register(2, 4)"),
                    HasSubstr("t[ramp(4, 1, 4)] = select(")));
  EXPECT_THAT(staged(Index(4096), Memory::kStack), HasSubstr("heap(4096, 4)"));
  EXPECT_THAT(staged(x + 1, Memory::kHeap), HasSubstr("heap(fold_max("));
}

TEST_F(PassTest, SharedBuffersKeepTheirMasks) {
  const Expr t = NewBuffer("t");
  const Expr i = context().NewVar("i", kIndexType, {0, 1});
  const Expr lane = Var("lane");
  const For lanes = {lane,     Index(0),
                     Index(4), LoopKind::kVector,
                     4,        {If{Eq(lane % 2, i), {Set(t, {lane}, i)}}}};
  EXPECT_THAT(
      Lowered({Temp(t, Index(4), Memory::kStack),
               For{i, Index(0), Index(2), LoopKind::kParallel, 0, {lanes}},
               Set(bins, {Index(0)}, At(t, {Index(1)}))}),
      HasSubstr("t[ramp(0, 1, 4) if "));
}

TEST_F(PassTest, AssertsReportTheFirstLaneThatFails) {
  WithTail({Assert{Lt(x, 5), "x = {} of {}", {x, n}}});
  EXPECT_TRUE(Results(last_, 5).ok());
  EXPECT_THAT(Results(last_, 8).status().message(), HasSubstr("x = 5 of 8"));
}

TEST_F(PassTest, StoresToOneAddress) {
  const Expr value = At(a, {x});
  EXPECT_THAT(WithTail({AddTo(bins, {Index(1)}, value)}),
              AllOf(HasSubstr("allocate bins.lanes"),
                    HasSubstr("bins.1[1] += fold_add(bins.lanes[")));
  EXPECT_THAT(WithTail({AddTo(bins, {Cast(Scalar::kI64, value % 4)}, value)}),
              AllOf(HasSubstr("] += "), Lacks("fold_add")));
  EXPECT_THAT(WithTail({If{Eq(x, 2), {Set(bins, {Index(0)}, value)}}}),
              HasSubstr("bins.1[0] = "));
}

TEST_F(PassTest, PartialSumsStayWhereTheLoopReadsTheTotal) {
  EXPECT_THAT(WithTail({AddTo(bins, {Index(1)}, At(a, {x})),
                        Out(At(bins, {Index(2)}))}),
              Lacks("bins.lanes"));
}

TEST_F(PassTest, PrefetchesEachLineOnce) {
  const std::string text = Whole({Prefetch{a, Scalar::kI32, {x}}}, 32);
  EXPECT_THAT(text, AllOf(HasSubstr("prefetch a.1[xo * 32 + 16]"),
                          Lacks("+ 1]"), Lacks("+ 32]")));
}

TEST_F(PassTest, ClampedLoadsAreDense) {
  for (Expr index : {x - 2, x + 3, 5 - x, x * 2 - 3}) {
    const Store store = Out(At(a, {Max(Min(index, n - 1), 0)}));
    for (const std::string& text : {Whole({store}), WithTail({store})}) {
      EXPECT_THAT(text, AllOf(HasSubstr("a.1[ramp("), Lacks("min(ramp")));
    }
  }
}

TEST_F(PassTest, UpsamplingIsAShuffle) {
  EXPECT_THAT(Whole({Out(At(a, {x / 2}))}),
              HasSubstr("shuffle(a.1[ramp(xo * 2, 1, 2)], 0, 0, 1, 1)"));
  EXPECT_THAT(Whole({Out(At(a, {(x + 1) / 2}))}),
              HasSubstr(", 1, 3)], 0, 1, 1, 2)"));
  EXPECT_THAT(Whole({Out(At(a, {x % 2}))}),
              HasSubstr("shuffle(a.1[ramp(0, 1, 2)], 0, 1, 0, 1)"));
  EXPECT_THAT(Whole({Out(At(a, {x / 8}))}), HasSubstr("x4(a.1[xo / 2])"));
  for (Expr index : {x / 2, x % 2, (x + n - 1) / 2, (x + n - 1) / 3}) {
    EXPECT_THAT(WithTail({Out(At(a, {index}))}), HasSubstr("shuffle(a.1["));
  }
}

TEST_F(PassTest, GathersUseNarrowIndices) {
  const Expr bin = Min(Max(Cast(Scalar::kI64, At(a, {x})), 0), 1) * 2 + 1;
  EXPECT_THAT(Whole({Out(At(bins, {bin}))}),
              HasSubstr("bins.1[i64x4(x4(1) + min(max(a.1["));
}

}  // namespace
}  // namespace heddle
