#include "heddle/backends/cuda/sim/counters.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

// Those that a warp's load takes, and the least that it could.
std::pair<int64_t, int64_t> Sectors(std::string_view load, int stride,
                                    int offset = 0) {
  const TestOutcome outcome = RunBody(
      absl::StrCat("mad.wide.s32 %d0, %t, ", stride, ", %global; ld.global.",
                   load, ", [%d0+", offset, "];"));
  EXPECT_EQ(outcome.verdict(), "OK");
  const Traffic& traffic = outcome.profile.total.global_loads;
  EXPECT_EQ(traffic.requests, 1);
  return {traffic.sectors, traffic.least_sectors};
}

TEST(CountersTest, Sectors) {
  using Pair = std::pair<int64_t, int64_t>;
  EXPECT_EQ(Sectors("u32 %r0", 4), Pair(4, 4));
  EXPECT_EQ(Sectors("u32 %r0", -4, 124), Pair(4, 4));
  EXPECT_EQ(Sectors("u32 %r0", 4, 4), Pair(5, 4));
  EXPECT_EQ(Sectors("u32 %r0", 8), Pair(8, 4));
  EXPECT_EQ(Sectors("u32 %r0", 128), Pair(32, 4));
  EXPECT_EQ(Sectors("u32 %r0", 0), Pair(1, 1));
  EXPECT_EQ(Sectors("u8 %r0", 1), Pair(1, 1));
  EXPECT_EQ(Sectors("v4.u32 {%r0, %r1, %r2, %r3}", 16), Pair(16, 16));
}

int64_t Conflicts(std::string_view load, int stride, int group = 1) {
  const TestOutcome outcome =
      RunBody(absl::StrCat(R"(
    mad.lo.u32 %r4, %t, 16, %shared; st.shared.v4.u32 [%r4], {0, 0, 0, 0};
    bar.sync 0;
    setp.ge.u32 %p0, %t, 32; @%p0 ret;
    div.u32 %r4, %t, )",
                           group, "; mad.lo.u32 %r4, %r4, ", stride,
                           ", %shared; ld.shared.", load, ", [%r4];"),
              {.threads = 512});
  EXPECT_EQ(outcome.verdict(), "OK");
  EXPECT_EQ(outcome.Of("st.shared").bank_conflicts, 0);
  EXPECT_EQ(outcome.Of("ld.shared").shared_requests, 1);
  return outcome.Of("ld.shared").bank_conflicts;
}

TEST(CountersTest, BankConflicts) {
  EXPECT_EQ(Conflicts("u32 %r0", 4), 0);
  EXPECT_EQ(Conflicts("u32 %r0", 0), 0);
  EXPECT_EQ(Conflicts("u32 %r0", 8), 1);
  EXPECT_EQ(Conflicts("u32 %r0", 128), 31);
  EXPECT_EQ(Conflicts("u32 %r0", 128, 8), 3);
  EXPECT_EQ(Conflicts("u32 %r0", 132), 0);
  EXPECT_EQ(Conflicts("u8 %r0", 1), 0);
  EXPECT_EQ(Conflicts("u64 %d0", 8), 0);
  EXPECT_EQ(Conflicts("u64 %d0", 16), 2);
  EXPECT_EQ(Conflicts("v4.u32 {%r0, %r1, %r2, %r3}", 128), 28);
  EXPECT_EQ(Conflicts("v4.u32 {%r0, %r1, %r2, %r3}", 144), 0);
}

TEST(CountersTest, ByLineWithTheLoopsAroundIt) {
  const TestOutcome outcome = RunBody(R"(mov.u32 %r0, 0;
    again:
    st.global.u32 [%mine], %r0;
    add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra again;)",
                                      {.threads = 40});
  ASSERT_EQ(outcome.verdict(), "OK");
  const Profile::Line& line = outcome.profile.lines.at(8);
  EXPECT_EQ(line.number, 21);
  EXPECT_EQ(line.opcode, "st.global.u32");
  EXPECT_EQ(line.loop_depth, 1);
  EXPECT_EQ(outcome.profile.lines[7].loop_depth, 0);
  EXPECT_EQ(line.counters.instructions, 6);
  EXPECT_EQ(line.counters.thread_instructions, 120);
  EXPECT_EQ(line.counters.global_stores.sectors, 15);
  EXPECT_EQ(outcome.profile.total.instructions, 2 * (8 + 3 * 4 + 1));
}

}  // namespace
}  // namespace heddle::cuda::sim
