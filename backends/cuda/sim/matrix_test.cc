// The arithmetic and the faults of mma, ldmatrix and stmatrix. Their layouts
// are checked in cute/.

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/matrix_testing.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

// Each register of a matrix has the same bits.
Snippet Mma(const std::string& form, uint32_t a, uint32_t b, uint32_t c,
            int sums = 4) {
  return {"sm_80", 32,
          absl::StrCat("mov.b32 %r4, ", a, "; mov.b32 %r5, ", b,
                       "; mov.b32 %r6, ", c, ";\nmma.sync.aligned.row.col.",
                       form, " ", Registers(0, sums), ", {%r4, %r4}, {%r5}, ",
                       sums == 4 ? "{%r6, %r6, %r6, %r6};" : "{%r6, %r6};")};
}

TEST(MmaTest, IntegersWrapUnlessTheySaturate) {
  const Snippet up =
      Mma("m16n8k16.s32.u8.s8.s32", 0xFFFFFFFF, 0x01010101, 0x7FFFFFFF);
  EXPECT_THAT(up.Results(), Each(0x7FFFFFFFU + 16 * 255));
  EXPECT_THAT(up.With("k16", "k16.satfinite").Results(), Each(0x7FFFFFFFU));
  const Snippet down = Mma("m16n8k16.satfinite.s32.s8.s8.s32", 0xFFFFFFFF,
                           0x01010101, 0x80000003);
  EXPECT_THAT(down.Results(), Each(0x80000000U));
}

TEST(MmaTest, Tf32IgnoresTheLowThirteenBits) {
  EXPECT_THAT(Mma("m16n8k4.f32.tf32.tf32.f32", Bits(1.5F) | 0x1FFF, Bits(0.25F),
                  Bits(1))
                  .Results(),
              Each(Bits(2.5F)));
}

TEST(MmaTest, HalvesKeepSubnormalsInfinitiesAndNans) {
  const std::string form = "m16n8k8.f32.f16.f16.f32";
  EXPECT_THAT(Mma(form, 0x00010001, 0xBC00BC00, 0).Results(),
              Each(Bits(-0x1p-21F)));
  EXPECT_THAT(Mma(form, 0x7C007C00, 0x3C003C00, 0).Results(),
              Each(0x7F800000U));
  EXPECT_THAT(Mma(form, 0x7C007C00, 0, 0).Results(), Each(0x7FFFFFFFU));
  // 8 * 128 * 128 is too much for a half.
  EXPECT_THAT(
      Mma("m16n8k8.f16.f16.f16.f16", 0x58005800, 0x58005800, 0, 2).Results(),
      Each(0x7C007C00U));
}

TEST(MmaTest, NeedsTheWholeWarp) {
  Snippet mma = Mma("m16n8k8.f32.bf16.bf16.f32", 0, 0, 0);
  EXPECT_EQ(mma.Fault(), "");
  EXPECT_THAT(mma.With("mma.", "setp.lt.u32 %p0, %t, 16; @%p0 mma.").Fault(),
              HasSubstr("divergence"));
  mma.threads = 48;
  EXPECT_THAT(mma.Fault(), HasSubstr("needs a whole warp"));
}

TEST(MmaTest, RefusesOtherForms) {
  for (const char* form :
       {"m16n8k32.f32.f16.f16.f32", "m16n16k8.f32.f16.f16.f32",
        "m16n8k8.f32.f16.bf16.f32", "m16n8k8.f32.f16.f16.f16",
        "m16n8k8.satfinite.f32.f16.f16.f32", "m16n8k32.s32.s4.s4.s32",
        "m16n8.f32.f16.f16.f32", "m16n8k8x.f32.f16.f16.f32",
        "m99999999999n8k8.f32.f16.f16.f32", "f32.f16.f16.f32", "m16n8k8"}) {
    EXPECT_THAT(Mma(form, 0, 0, 0).Fault(), HasSubstr("does not know")) << form;
  }
  EXPECT_THAT(Mma("m16n8k16.f32.f16.f16.f32", 0, 0, 0).Fault(),
              HasSubstr("wrong operands"));
}

// Rows are 16 bytes apart.
Snippet ThereAndBack() {
  return {"sm_90", 32, R"(
    mad.lo.u32 %r8, %t, 16, %s;
    stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r8], {%t, %t, %t, %t};
    bar.warp.sync -1;
    xor.b32 %r9, %t, 1;
    mad.lo.u32 %r9, %r9, 16, %s;
    ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r9];)"};
}

TEST(LdmatrixTest, TakesEachRowFromItsOwnAddress) {
  const std::vector<uint32_t> results = ThereAndBack().Results();
  for (uint32_t lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(results[lane], lane ^ 4);
  }
}

TEST(LdmatrixTest, CountsConflictsWithinEachMatrix) {
  const auto conflicts = [](int pitch) {
    const TestOutcome outcome =
        ThereAndBack().With(", 16,", absl::StrCat(", ", pitch, ",")).Run();
    EXPECT_EQ(outcome.profile.total.shared_requests, 4) << outcome.verdict();
    // Two blocks, two instructions, four matrices.
    return outcome.profile.total.bank_conflicts / 16;
  };
  EXPECT_EQ(conflicts(16), 0);
  EXPECT_EQ(conflicts(32), 1);
  EXPECT_EQ(conflicts(64), 3);
  EXPECT_EQ(conflicts(128), 7);
  EXPECT_EQ(conflicts(144), 0);
}

TEST(LdmatrixTest, ChecksItsRows) {
  const Snippet good = ThereAndBack();
  EXPECT_THAT(good.Without("bar.warp.sync -1;").Fault(), HasSubstr("race"));
  EXPECT_THAT(good.With("[%r9]", "[%r9+8]").Fault(), HasSubstr("misaligned"));
  EXPECT_THAT(good.With("[%r9]", "[%r9+16]").Fault(),
              HasSubstr("uninitialized"));
  EXPECT_THAT(good.With("[%r8]", "[%r8+16000]").Fault(),
              HasSubstr("out of bounds"));
  EXPECT_THAT(good.With("[%r8]", "[%s]").Fault(), HasSubstr("race"));
}

TEST(LdmatrixTest, IgnoresTheAddressesThatItDoesNotNeed) {
  const Snippet wild = ThereAndBack().With(
      "ldmatrix", "setp.ge.u32 %p0, %t, 16; @%p0 mov.b32 %r9, 3; ldmatrix");
  EXPECT_THAT(wild.Fault(), HasSubstr("misaligned"));
  EXPECT_EQ(wild.With("x4.shared.b16 {%r0, %r1, %r2, %r3}",
                      "x2.shared.b16 {%r0, %r1}")
                .Fault(),
            "");
}

TEST(LdmatrixTest, TakesGenericAddressesOfSharedMemoryOnly) {
  const Snippet generic =
      ThereAndBack()
          .With("ldmatrix",
                "cvt.u64.u32 %d0, %r9; cvta.shared.u64 %d0, %d0; ldmatrix")
          .With("shared.b16 {%r0, %r1, %r2, %r3}, [%r9]",
                "b16 {%r0, %r1, %r2, %r3}, [%d0]");
  EXPECT_EQ(generic.Results(), ThereAndBack().Results());
  EXPECT_THAT(generic.With("[%d0]", "[%global]").Fault(),
              HasSubstr("not in shared memory"));
}

TEST(LdmatrixTest, StmatrixNeedsSm90) {
  Snippet old = ThereAndBack();
  old.target = "sm_80";
  EXPECT_THAT(old.Fault(), HasSubstr("needs the target sm_90"));
}

}  // namespace
}  // namespace heddle::cuda::sim
