// Threads that diverge, call, meet and exchange values.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::HasSubstr;

// Each thread must end with `expected(thread)` in %r0.
void Check(std::string_view body, const std::function<uint32_t(int)>& expected,
           const TestOptions& options = {}) {
  const TestOutcome outcome =
      RunBody(absl::StrCat(body, "\nst.u32 [%mine], %r0;"), options);
  ASSERT_EQ(outcome.verdict(), "OK") << body;
  for (int t = 0; t < static_cast<int>(options.threads); ++t) {
    ASSERT_EQ(outcome.words[t], expected(t)) << "thread " << t << ": " << body;
  }
}

TEST(WarpsTest, Shuffles) {
  Check("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", [](int t) { return t ^ 5; },
        {.threads = 64});
  Check(
      "shfl.sync.up.b32 %r0|%p0, %t, 3, 0x1800, -1; @!%p0 add.u32 %r0, %r0, "
      "100;",
      [](int t) { return t % 8 < 3 ? t + 100 : t - 3; });
  Check("shfl.sync.down.b32 %r0, %t, 3, 0x101F, -1;",
        [](int t) { return t % 16 < 13 ? t + 3 : t; });
  Check("mov.u32 %r0, %t; shfl.sync.idx.b32 %r0, %r0, 9, 0x1C1F, -1;",
        [](int t) { return t / 4 * 4 + 1; });
  Check("shfl.sync.idx.b32 %r0, %t, 20, 31, -1;",
        [](int) { return 0xCDCD'CDCD; }, {.threads = 16});
}

TEST(WarpsTest, VotesAndReductions) {
  const std::string halves = R"(
    setp.lt.u32 %p1, %t, 16;
    selp.b32 %r1, 0xFFFF, 0xFFFF0000, %p1;
    setp.lt.u32 %p2, %t, 20;)";
  Check(halves + "vote.sync.ballot.b32 %r0, !%p2, %r1;",
        [](int t) { return t < 16 ? 0 : 0xFFF0'0000; });
  Check(halves + "vote.sync.all.pred %p0, %p2, %r1; selp.u32 %r0, 1, 0, %p0;",
        [](int t) { return t < 16; });
  Check(halves + "redux.sync.add.u32 %r0, %t, %r1;",
        [](int t) { return t < 16 ? 120 : 376; });
  Check("sub.s32 %r1, %t, 5; redux.sync.min.s32 %r0, %r1, -1;",
        [](int) { return -5; });
  Check("shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1;",
        [](int t) { return 0xFU << t / 4 * 4; });
  Check("elect.sync _|%p0, -1; selp.u32 %r0, 1, 0, %p0;",
        [](int t) { return t == 0; });
  Check("setp.lt.u32 %p0, %t, 37; bar.red.popc.u32 %r0, 0, %p0;",
        [](int) { return 37; }, {.threads = 70});
}

TEST(WarpsTest, ThreadsMeetAgainWhereverTheCodeLies) {
  Check(R"(
    mov.u32 %r1, 0;
    bra test;
  done:
    activemask.b32 %r0;
    add.u32 %r0, %r0, %r1;
    bra end;
  body:
    add.u32 %r1, %r1, 1;
  test:
    setp.ge.u32 %p0, %r1, %t;
    @%p0 bra done;
    bra body;
  end:)",
        [](int t) { return t - 1; });
}

TEST(WarpsTest, BranchesByTable) {
  const auto body = [](int count) {
    return absl::StrCat("rem.u32 %r1, %t, ", count, R"(;
      table: .branchtargets a, b;
      brx.idx %r1, table;
      a: mov.u32 %r0, 10; bra end;
      b: mov.u32 %r0, 11;
      end:)");
  };
  Check(body(2), [](int t) { return 10 + t % 2; });
  EXPECT_THAT(RunBody(body(3)).verdict(), HasSubstr("has no target 2"));
}

TEST(WarpsTest, CallsReturnToTheirOwnCallers) {
  Check(R"(
    .param .b32 in;
    .param .b32 out;
    st.param.b32 [in], %t;
    setp.lt.u32 %p0, %t, 7;
    @%p0 call (out), twice, (in);
    @%p0 ld.param.b32 %r0, [out];
    @%p0 st.param.b32 [in], %r0;
    call.uni (out), twice, (in);
    ld.param.b32 %r0, [out];)",
        [](int t) { return t < 7 ? 4 * t : 2 * t; }, {.declarations = R"(
    .const .u32 factors[2] = {5, 2};
    .func (.param .b32 y) twice(.param .b32 x) {
      .reg .b32 %r<2>;
      ld.param.b32 %r0, [x];
      ld.const.u32 %r1, [factors+4];
      mul.lo.u32 %r0, %r0, %r1;
      st.param.b32 [y], %r0;
      ret;
    })"});
}

TEST(WarpsTest, AThreadMaySpinOnALock) {
  Check(R"(
  retry:
    atom.cas.b32 %r1, [%global+4000], 1000, 0;
    setp.eq.u32 %p0, %r1, 0;
    @%p0 bra retry;
    red.add.u32 [%global+4004], 1;
    atom.exch.b32 %r1, [%global+4000], 1000;
    bar.sync 0;
    ld.u32 %r0, [%global+4004];)",
        [](int) { return 1001 + 40; }, {.threads = 40});
}

TEST(WarpsTest, AnEndlessLoopMeetsItsLimit) {
  EXPECT_THAT(RunBody("again: bra again;").verdict(),
              HasSubstr("more often than was allowed"));
}

}  // namespace
}  // namespace heddle::cuda::sim
