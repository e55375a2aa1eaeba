// The shape of lowered programs. The conformance suite checks their meaning.

#include "heddle/passes/gpu/lower.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/text/parser.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"

namespace heddle::gpu {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<Program> Try(std::string_view kernel, std::string_view schedule,
                            const Limits& limits = {}) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Module module,
      Parse({"k.hd", absl::StrCat("schedule s for k {\n", schedule, "\n}\n",
                                  kernel, "\n")}));
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          heddle::Lower(module.kernels[0], module.schedules[0],
                                        {.for_grid = true}));
  HEDDLE_RETURN_IF_ERROR(RunPasses(StandardPipeline(), function));
  return Lower(function, limits);
}

Program Lowered(std::string_view kernel, std::string_view schedule,
                const Limits& limits = {}) {
  return Try(kernel, schedule, limits).value();
}

template <typename Kind>
int Count(const Kernel& kernel, auto test) {
  int count = 0;
  ForEachStmt(kernel.body, [&](const Stmt& stmt) {
    const auto* kind = std::get_if<Kind>(&stmt);
    count += kind != nullptr && test(*kind) ? 1 : 0;
  });
  return count;
}

int Barriers(const Kernel& kernel) {
  return Count<Barrier>(kernel, [](const Barrier&) { return true; });
}

std::string Host(const Program& program) {
  const std::string text = ToString(program);
  return text.substr(text.find("host {"));
}

constexpr std::string_view kAdd =
    "kernel k(a: f32[H, W]) -> (b: f32[H, W]) { b[y, x] = a[y, x] + 1 }";

constexpr std::string_view kMirrors = R"(
kernel k(a: i32[B, 64]) -> (o: i32[B, 64]) {
  func s[b, t] = a[b, t] + 1
  func r[b, t] = s[b, 63 - t] * 3
  func w[b, t] = r[b, 63 - t] - a[b, t]
  o[b, t] = w[b, (t + 17) % 64]
})";

constexpr std::string_view kProduct = R"(
kernel k(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) {
  c[i, j] = sum(r in 0..K: a[i, r] * b[r, j])
})";

TEST(LowerTest, TilesAreBlocks) {
  const Program program =
      Lowered(kAdd, "b.gpu_tile(y, x, yo, xo, yi, xi, 8, 32)");
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_THAT(program.kernels[0].threads, ElementsAre(32, 8, 1));
  EXPECT_EQ(Barriers(program.kernels[0]), 0);
  EXPECT_EQ(Count<For>(program.kernels[0], [](const For&) { return true; }), 0);
}

TEST(LowerTest, UnboundStagesShareOneThread) {
  const Program program =
      Lowered(kMirrors, "s.compute_root(); w.compute_root()");
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_THAT(program.kernels[0].threads, ElementsAre(1, 1, 1));
  EXPECT_THAT(Host(program), HasSubstr("blocks 1 x 1 x 1"));
}

TEST(LowerTest, ALoopWithNoCapTakesPasses) {
  const Program program = Lowered(kAdd, "b.bind(y, block.x).bind(x, thread.x)");
  EXPECT_THAT(program.kernels[0].threads, ElementsAre(256, 1, 1));
  EXPECT_THAT(ToString(program), HasSubstr("for x.pass in"));
}

TEST(LowerTest, LimitsNameTheLoopOrTheBuffer) {
  EXPECT_THAT(Try(kAdd, "b.gpu_tile(x, xo, xi, 2048)").status().message(),
              HasSubstr("k.hd:2:3: error: loop `xi` needs 2048 threads along "
                        "thread.x, but the device allows 1024"));
  EXPECT_THAT(
      Try(kAdd, "b.gpu_tile(y, x, yo, xo, yi, xi, 64, 32)").status().message(),
      AllOf(HasSubstr("`yi` needs 64 threads along thread.y, which makes 2048"),
            HasSubstr("note: loop `xi` needs 32")));
  constexpr std::string_view kStaged =
      "b.tile(y, x, yo, xo, yi, xi, 128, 128).bind(yo, block.y)"
      ".bind(xo, block.x).bind(xi, thread.x)\n"
      "tile = a.in(b)\ntile.compute_at(b, xo).cooperate()";
  EXPECT_THAT(
      Try(kAdd, absl::StrCat(kStaged, ".store_in(shared)")).status().message(),
      HasSubstr("error: `tile` needs 65536 bytes of shared memory, but the "
                "device has 49152"));
}

TEST(LowerTest, BuffersThatAreNotLiveTogetherShareBytes) {
  const Program program = Lowered(kMirrors, R"(
      o.bind(b, block.x).bind(t, thread.x)
      s.compute_at(o, b).bind(t, thread.x)
      r.compute_at(o, b).bind(t, thread.x)
      w.compute_at(o, b).bind(t, thread.x))");
  const Kernel& kernel = program.kernels.at(0);
  EXPECT_EQ(kernel.shared.size(), 3);
  EXPECT_EQ(kernel.shared_bytes, 2 * 64 * 4);
  EXPECT_EQ(Barriers(kernel), 3);
}

TEST(LowerTest, WhatSharedMemoryCannotHoldGoesToGlobal) {
  const Program program = Lowered(
      kMirrors,
      "o.bind(b, block.x).bind(t, thread.x); w.compute_at(o, b).cooperate()",
      {.shared_bytes = 128});
  const Kernel& kernel = program.kernels.at(0);
  EXPECT_EQ(kernel.shared_bytes, 0);
  EXPECT_THAT(Host(program), HasSubstr("allocate w"));
  EXPECT_EQ(
      Count<Barrier>(kernel, [](const Barrier& b) { return b.is_global; }), 1);
}

TEST(LowerTest, EachThreadKeepsItsPartOfAnAccumulator) {
  const Program program = Lowered(kProduct, R"(
      acc = c.cache_write()
      c.tile(i, j, io, jo, ii, ji, 64, 64).bind(io, block.y).bind(jo, block.x)
        .tile(ii, ji, ty, tx, ri, rj, 4, 4).bind(ty, thread.y).bind(tx, thread.x)
        .unroll(ri).unroll(rj)
      acc.compute_at(c, jo).store_in(register).tile(i, j, ty, tx, ri, rj, 4, 4)
        .split(r, ro, rr, 16).reorder(ro, ty, tx, rr, ri, rj)
        .bind(ty, thread.y).bind(tx, thread.x).unroll(ri).unroll(rj)
      left = a.in(acc); left.compute_at(acc, ro).store_in(shared).cooperate()
      right = b.in(acc); right.compute_at(acc, ro).store_in(shared).cooperate())");
  ASSERT_EQ(program.kernels.size(), 1);
  const Kernel& kernel = program.kernels[0];
  EXPECT_EQ(kernel.shared_bytes, 2 * 64 * 16 * 4);
  EXPECT_EQ(Barriers(kernel), 2);
  EXPECT_EQ(Count<Allocate>(
                kernel, [](const Allocate& a) { return !a.factors[0].Is(16); }),
            0);
  EXPECT_THAT(Host(program), Not(HasSubstr("allocate")));
}

TEST(LowerTest, ThreadsReduceInATree) {
  const Program program = Lowered(
      "kernel k(a: f32[R, C]) -> (s: f32[R]) { s[r] = sum(c in 0..C: a[r, c]) "
      "}",
      "s.split(c, co, ci, 64).bind(r, block.x).bind(ci, thread.x)");
  const Kernel& kernel = program.kernels.at(0);
  EXPECT_EQ(kernel.shared_bytes, 64 * 4);
  EXPECT_EQ(Barriers(kernel), 3);  // 64, 16 and 4 values.
  EXPECT_EQ(Count<Store>(kernel, [](const Store& s) { return s.atomic; }), 0);
}

TEST(LowerTest, ABlockAddsToGlobalMemoryOnce) {
  const Program program = Lowered(
      "kernel k(a: i32[N]) -> (s: i32[]) { for i in 0..N { s[] += a[i] } }",
      "s.atomic().gpu_tile(i, io, ii, 16)");
  EXPECT_EQ(Count<Store>(program.kernels.back(),
                         [](const Store& s) { return s.atomic; }),
            1);
  EXPECT_EQ(Barriers(program.kernels.back()), 2);
}

TEST(LowerTest, SmallArgumentsNeedNoGlobalSlices) {
  const Program program =
      Lowered(R"(
      kernel k(a: f32[N, N]) -> (c: f32[N, N]) {
        func t[j] = a[j, j] * 2
        c[i, j] = t[j] * t[N - 1 - j]
      })",
              "c.gpu_tile(i, io, ii, 16); t.compute_at(c, ii)");
  ASSERT_EQ(program.kernels.size(), 2);
  auto privates = [](const Kernel& kernel) {
    return Count<Allocate>(kernel, [](const Allocate&) { return true; });
  };
  EXPECT_EQ(privates(program.kernels[0]), 1);
  EXPECT_EQ(privates(program.kernels[1]), 0);
  const std::string host = Host(program);
  EXPECT_LT(host.find("else"), host.find("allocate t"));
}

TEST(LowerTest, AGridPastTheLimitIsLaunchedInParts) {
  constexpr std::string_view kRows =
      "kernel k(a: f32[100, 8]) -> (b: f32[100, 8]) { b[y, x] = a[y, x] }";
  constexpr std::string_view kBound = "b.bind(y, block.y).bind(x, thread.x)";
  EXPECT_THAT(Host(Lowered(kRows, kBound)), HasSubstr("blocks 1 x 100 x 1"));
  EXPECT_THAT(Host(Lowered(kRows, kBound, {.blocks_along = {64, 64, 64}})),
              HasSubstr("for part.y in"));
}

TEST(LowerTest, TheHostReadsBackWhatSizesAGrid) {
  const Program program = Lowered(R"(
      kernel k(n: i32[], inout a: f32[N]) {
        for i in 0..min(n[], N) { a[i] = 1 }
      })",
                                  "a.gpu_tile(i, io, ii, 32)");
  EXPECT_THAT(Host(program), HasSubstr("read value"));
}

TEST(LowerTest, AFailedCheckStopsTheBlock) {
  const Program program =
      Lowered(R"(
      kernel k(a: i32[B, 32], at: i32[B, 32]) -> (o: i32[B, 32]) {
        for b in 0..B {
          temp t: i32[32]
          pick: t[i] = a[b, at[b, i]]
          for j in 0..32 { o[b, j] = t[31 - j] }
        }
      })",
              "pick.bind(b, block.x).bind(i, thread.x); o.bind(j, thread.x)");
  const auto checks = ChecksOf(program.kernels.back());
  ASSERT_EQ(checks.size(), 2);
  EXPECT_EQ(checks[1]->message, "another thread has failed");
}

TEST(LowerTest, ALaterCopyOfAPipelineMayReadWhatTheBlockHasWritten) {
  const Program program = Lowered(R"(
      kernel k(a: f32[B, 8, 64], inout b: f32[B, 8, 64]) -> (o: f32[B, 64]) {
        for n in 0..B {
          for r in 0..8, t in 0..64 { first: b[n, r, t] = b[n, r, t] + 1 }
          for r in 0..8 {
            temp v: f32[64]
            temp w: f32[64]
            cv: v[t] = a[n, r, t]
            cw: w[t] = b[n, r, 63 - t]
            for t in 0..64 { use: o[n, t] += v[63 - t] * w[63 - t] }
          }
        }
      })",
                                  R"(first.bind(n, block.x).bind(t, thread.x)
         cv.bind(t, thread.x); cw.bind(t, thread.x)
         use.bind(t, thread.x).pipeline(r, 2))",
                                  {.has_async_copies = true});
  int pipelines = 0;
  ForEachStmt(program.kernels.back().body, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt);
    if (loop != nullptr && loop->stages != 0) {
      ++pipelines;
      const auto first = std::ranges::find_if(loop->body, [](const Stmt& s) {
        return std::holds_alternative<Barrier>(s);
      });
      ASSERT_TRUE(first != loop->body.end());
      EXPECT_TRUE(std::get<Barrier>(*first).is_global);
    }
  });
  EXPECT_EQ(pipelines, 1);
}

TEST(LowerTest, TheHostRunsAFillWhoseBuffersAGridCannotBound) {
  Function function = ParseFunction({"f.ir", R"(
    function f(a: handle, n: i64 within 0..2**48, m: i64 within -2**62..2**62) {
      inout b: f32[4] of a
      parallel x in m..n on threads {
        allocate t: f32[max(x, 1)]
        t[0] = 1.0
        atomic b[0] += t[0]
      }
    })"})
                          .value();
  ASSERT_TRUE(RunPasses(StandardPipeline(), function).ok());
  EXPECT_THAT(Host(Lower(function, Limits()).value()), HasSubstr("for x in"));
}

}  // namespace
}  // namespace heddle::gpu
