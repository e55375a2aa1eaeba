// Each fault of tensor memory, made by one change to a correct kernel. Its
// layout is checked in cute/.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/matrix_testing.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::HasSubstr;

std::string Allocate(int columns, const std::string& to = "[%s]") {
  return absl::StrCat(
      "@%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 ", to, ", ",
      columns, ";\n");
}

std::string Free(int columns, const std::string& address = "%r10") {
  return absl::StrCat("@%p0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 ",
                      address, ", ", columns, ";\n");
}

constexpr char kRelinquish[] =
    "@%p0 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;";
constexpr char kStore[] =
    "@%p1 tcgen05.st.sync.aligned.32x32b.x2.b32 [%r11+62], {%w, %t};";
constexpr char kLoad[] =
    "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r11+63];";
constexpr char kWaitStore[] = "tcgen05.wait::st.sync.aligned;";
constexpr char kWaitLoad[] = "tcgen05.wait::ld.sync.aligned;";
constexpr char kBefore[] = "tcgen05.fence::before_thread_sync;";
constexpr char kAfter[] = "tcgen05.fence::after_thread_sync;";

// The first warpgroup stores its threads' numbers, and every warpgroup loads
// them.
Snippet Good(uint32_t threads = 256) {
  return {"sm_100a", threads,
          absl::StrCat("setp.eq.u32 %p0, %w, 0; setp.lt.u32 %p1, %w, 4;",
                       Allocate(64), kRelinquish, R"(
                       bar.sync 0;
                       ld.shared.b32 %r10, [%s];
                       and.b32 %r12, %t, 96;
                       mad.lo.u32 %r11, %r12, 65536, %r10;
                       )",
                       kStore, kWaitStore, kBefore, "bar.sync 1;", kAfter,
                       kLoad, kWaitLoad, "bar.sync 2;", Free(64))};
}

Snippet Before(const std::string& mark, const std::string& text) {
  return Good().With(mark, text + mark);
}

TEST(TensorMemoryTest, WarpsOfOneRankShareTheirLanes) {
  const std::vector<uint32_t> results = Good(1024).Results();
  for (uint32_t thread = 0; thread < results.size(); ++thread) {
    EXPECT_EQ(results[thread], thread % 128);
  }
}

TEST(TensorMemoryTest, CountsOfColumnsArePowersOfTwo) {
  for (const int columns : {0, 16, 96, 224, 1024}) {
    EXPECT_THAT(Good().With(Allocate(64), Allocate(columns)).Fault(),
                HasSubstr("power of two"));
  }
  EXPECT_EQ(Good().With(", 64;", ", 512;").Fault(), "");
}

TEST(TensorMemoryTest, AllocationsDoNotGrowNorFollowTheRelinquishing) {
  const auto another = [](int columns) {
    return Allocate(columns, "[%s+4]") + "@%p0 ld.shared.b32 %r20, [%s+4];" +
           Free(columns, "%r20");
  };
  EXPECT_EQ(Before(kRelinquish, another(32)).Fault(), "");
  EXPECT_THAT(Before(kRelinquish, another(128)).Fault(),
              HasSubstr("may not grow"));
  EXPECT_THAT(Before(Free(64), another(32)).Fault(),
              HasSubstr("after tcgen05.relinquish_alloc_permit"));
}

TEST(TensorMemoryTest, AnAllocationWaitsForRoom) {
  const Snippet twice = {
      "sm_100a", 64,
      absl::StrCat("setp.eq.u32 %p0, %w, 0;", Allocate(512),
                   "bar.sync 0; ld.shared.b32 %r10, [%s];",
                   "setp.eq.u32 %p0, %w, 1;", Allocate(32, "[%s+4]"),
                   "@%p0 ld.shared.b32 %r20, [%s+4];", Free(32, "%r20"),
                   "not.pred %p0, %p0;", Free(512))};
  EXPECT_EQ(twice.Fault(), "");
  EXPECT_THAT(twice.With("not.pred", "bar.sync 0; not.pred").Fault(),
              HasSubstr("deadlock: waits for 32 columns"));
}

TEST(TensorMemoryTest, EachAllocationIsFreedOnceAndWhole) {
  EXPECT_THAT(Good().Without(Free(64)).Fault(), HasSubstr("leak"));
  for (const std::string& wrong :
       {Free(32), Free(64, "0"), Free(64) + Free(64)}) {
    EXPECT_THAT(Good().With(Free(64), wrong).Fault(),
                HasSubstr("no allocation"));
  }
}

TEST(TensorMemoryTest, AccessesStayInAnAllocation) {
  const auto outside = HasSubstr("not within an allocation");
  EXPECT_THAT(Good().With("+62]", "+63]").Fault(), outside);
  EXPECT_THAT(Good().With("65536, %r10", "65536, 0").Fault(), outside);
  EXPECT_THAT(Good().With(Free(64), Free(64) + "bar.sync 3;" + kLoad).Fault(),
              outside);
  EXPECT_THAT(Good().With("+63]", "+61]").Fault(), HasSubstr("uninitialized"));
}

TEST(TensorMemoryTest, AWarpKeepsToItsLanes) {
  EXPECT_THAT(Good().With("%t, 96", "%t, 64").Fault(),
              HasSubstr("from lane 0, but this warp has lanes 32 to 63"));
  EXPECT_THAT(Good().With("%t, 96", "%t, 127").Fault(),
              HasSubstr("same address"));
  EXPECT_THAT(Good().With("%p1, %w, 4", "%p1, %t, 16").Fault(),
              HasSubstr("divergence"));
}

TEST(TensorMemoryTest, AccessesWaitForEachOther) {
  EXPECT_THAT(Good(128).Without(kWaitStore).Fault(),
              HasSubstr("no tcgen05.wait::st"));
  EXPECT_THAT(Before(kWaitStore, kStore).Fault(),
              HasSubstr("no tcgen05.wait::st"));
  EXPECT_THAT(Good().Without(kWaitLoad).Fault(),
              HasSubstr("no tcgen05.wait::ld"));
  const std::string again = std::string(kStore) + kWaitStore;
  EXPECT_THAT(Good(128).With(kWaitLoad, again + kWaitLoad).Fault(),
              HasSubstr("no tcgen05.wait::ld"));
  EXPECT_EQ(Good(128).With(kWaitLoad, kWaitLoad + again).Fault(), "");
}

TEST(TensorMemoryTest, ALoadsRegistersNeedNoWait) {
  EXPECT_EQ(Before(kWaitLoad, "add.u32 %r0, %r0, 7;").Results()[1], 8);
}

TEST(TensorMemoryTest, OnlyOtherWarpsNeedABarrierAndFences) {
  for (const char* fence : {kBefore, kAfter}) {
    EXPECT_THAT(Good().Without(fence).Fault(), HasSubstr("missing fence"));
    EXPECT_EQ(Good(128).Without(fence).Fault(), "");
  }
  EXPECT_NE(Good().Without("bar.sync 1;").Fault(), "");
  EXPECT_EQ(Good(128).Without("bar.sync 1;").Fault(), "");
}

// The fault shows in the freeing or in a load, whichever runs later.
TEST(TensorMemoryTest, FreeingNeedsABarrier) {
  std::vector<std::string> faults;
  for (int warp = 0; warp < 8; ++warp) {
    const Snippet good =
        Before(Free(64), absl::StrCat("setp.eq.u32 %p0, %w, ", warp, ";"));
    EXPECT_EQ(good.Fault(), "");
    faults.push_back(good.Without("bar.sync 2;").Fault());
  }
  const auto race = HasSubstr("race: frees");
  EXPECT_THAT(faults, testing::Contains(race));
  EXPECT_THAT(faults, testing::Each(testing::AnyOf(
                          race, HasSubstr("not within an allocation"))));
}

TEST(TensorMemoryTest, RefusesOtherTargetsAndForms) {
  Snippet old = Good();
  old.target = "sm_90a";
  EXPECT_THAT(old.Fault(), HasSubstr("needs the target sm_100a"));
  EXPECT_THAT(Good().With("group::1", "group::2").Fault(),
              HasSubstr("does not know"));
  EXPECT_THAT(Good().With("32x32b", "16x64b").Fault(),
              HasSubstr("does not know"));
}

}  // namespace
}  // namespace heddle::cuda::sim
