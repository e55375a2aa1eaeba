// Each fault of wgmma, made by one change to a correct kernel. Its layouts are
// checked in cute/.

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

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

constexpr char kFence[] = "wgmma.fence.sync.aligned;";
constexpr char kCommit[] = "wgmma.commit_group.sync.aligned;";
constexpr char kWait[] = "wgmma.wait_group.sync.aligned 0;";
constexpr char kMultiply[] =
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, "
    "{%r150, %r150, %r150, %r150}, %d0, 1, 1, 1, 0;";
constexpr char kOverwrite[] = "st.shared.b32 [%r160], %t;";

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

// Fills 8 KiB with ones, and adds a product of ones to 2. The descriptor, %d0,
// has no swizzle, and its blocks lie side by side.
Snippet Good() {
  return {"sm_90a", 128,
          absl::StrCat(R"(
    mov.b32 %r150, 0x3C003C00;
    mad.lo.u32 %r160, %t, 64, %s;
    st.shared.v4.b32 [%r160], {%r150, %r150, %r150, %r150};
    st.shared.v4.b32 [%r160+16], {%r150, %r150, %r150, %r150};
    st.shared.v4.b32 [%r160+32], {%r150, %r150, %r150, %r150};
    st.shared.v4.b32 [%r160+48], {%r150, %r150, %r150, %r150};
    fence.proxy.async;
    bar.sync 0;
    shr.u32 %r161, %s, 4;
    cvt.u64.u32 %d0, %r161;
    or.b64 %d0, %d0, 0x1000080000;
    setp.eq.u32 %p0, %w, 1;
    mov.b32 %r0, 0x40000000;
    )",
                       kFence, kMultiply, kCommit, kWait)};
}

Snippet Before(const std::string& mark, const std::string& text) {
  return Good().With(mark, text + mark);
}

Snippet Then(const std::string& text) {
  Snippet snippet = Good();
  snippet.body += text;
  return snippet;
}

TEST(WgmmaTest, ScalesItsTerms) {
  EXPECT_THAT(Good().Results(), Each(Bits(18)));
  const auto scaled = [](const char* scales) {
    return Good().With("%d0, 1, 1, 1", scales).Results();
  };
  EXPECT_THAT(scaled("%d0, 0, 1, 1"), Each(Bits(16)));
  EXPECT_THAT(scaled("%d0, 1, -1, 1"), Each(Bits(-14)));
  EXPECT_THAT(scaled("%d0, 1, 1, -1"), Each(Bits(-14)));
  EXPECT_THAT(scaled("%d0, 1, -1, -1"), Each(Bits(18)));
}

TEST(WgmmaTest, HasEveryN) {
  for (int n = 8; n <= 264; n += 4) {
    const auto last_sum = [n](const char* form, const char* more) {
      Snippet snippet = Good().With(
          kMultiply,
          absl::StrCat("wgmma.mma_async.sync.aligned.m64n", n, form,
                       Registers(0, n / 2), ", %d0, %d0, 0", more, ";"));
      absl::StrAppend(&snippet.body, "mov.b32 %r0, %r", n / 2 - 1, ";");
      return snippet;
    };
    const Snippet halves = last_sum("k16.f32.f16.f16", ", 1, 1, 0, 0");
    const Snippet bytes = last_sum("k32.s32.u8.s8", "");
    const bool exists = n % 8 == 0 && n <= 256;
    if (exists) {
      EXPECT_THAT(halves.Results(), Each(Bits(16))) << n;
    } else {
      EXPECT_THAT(halves.Fault(), HasSubstr("does not know")) << n;
    }
    if (exists && (n < 32 || n % 16 == 0)) {
      EXPECT_THAT(bytes.Results(), Each(16U * 0x3C * 0x3C)) << n;
    } else {
      EXPECT_THAT(bytes.Fault(), HasSubstr("does not know")) << n;
    }
  }
}

TEST(WgmmaTest, BaseOffsetMovesTheSwizzlesPattern) {
  // The 128-byte swizzle, from the second line. Only its first chunk has zeros.
  const auto first_sum = [](const char* descriptor) {
    return Before("fence.proxy",
                  "setp.eq.u32 %p1, %t, 2;"
                  "@%p1 st.shared.v4.b32 [%r160], {0, 0, 0, 0};")
        .With("0x1000080000;",
              absl::StrCat(descriptor, "; add.u64 %d0, %d0, 8;"))
        .Results()[0];
  };
  EXPECT_EQ(first_sum("0x4002004000000000"), Bits(10));
  EXPECT_EQ(first_sum("0x400E004000000000"), Bits(18));
}

TEST(WgmmaTest, AccumulatorsWaitForTheirGroup) {
  const auto early = HasSubstr("uses an accumulator of a wgmma before");
  EXPECT_THAT(Good().Without(kWait).Fault(), early);
  EXPECT_THAT(Good().Without(kCommit).Fault(), early);
  EXPECT_THAT(Before(kWait, "mov.b32 %r3, 0;").Fault(), early);
  EXPECT_THAT(Before(kWait, "add.f32 %r9, %r3, %r3;").Fault(), early);
  const Snippet lax = Good().With("aligned 0", "aligned 1");
  EXPECT_THAT(lax.Fault(), early);
  EXPECT_EQ(lax.With(kCommit, std::string(kCommit) + kCommit).Fault(), "");
}

TEST(WgmmaTest, ACopyOfAnAccumulatorWaitsToo) {
  const Snippet copied = Before(kWait, "mov.b32 %r9, %r0;");
  EXPECT_EQ(copied.Fault(), "");
  EXPECT_THAT(copied.With("%r9, %r0;", "%r9, %r0; neg.f32 %r9, %r9;").Fault(),
              HasSubstr("uses an accumulator"));
}

TEST(WgmmaTest, RegistersOfAStayUntilTheWait) {
  EXPECT_THAT(Before(kWait, "mov.b32 %r150, 0;").Fault(),
              HasSubstr("overwrites an operand"));
  EXPECT_EQ(Then("mov.b32 %r150, 0;").Fault(), "");
}

TEST(WgmmaTest, NeedsAFenceAfterItsRegistersAreTouched) {
  EXPECT_THAT(Good().Without(kFence).Fault(), HasSubstr("the first wgmma"));
  const auto accessed = HasSubstr("missing fence: an accumulator");
  EXPECT_THAT(Before(kMultiply, "mov.b32 %r1, 0;").Fault(), accessed);
  EXPECT_THAT(Before(kMultiply, "not.b32 %r150, %t;").Fault(),
              HasSubstr("missing fence: a register of A"));
  const std::string again = absl::StrCat(kMultiply, kCommit, kWait);
  const std::string read = "neg.f32 %r9, %r0;";
  EXPECT_THAT(Then(again).Results(), Each(Bits(34)));
  EXPECT_THAT(Then(read + again).Fault(), accessed);
  EXPECT_THAT(Then(read + kFence + again).Results(), Each(Bits(34)));
}

TEST(WgmmaTest, OnlyProductsOfOneShapeChain) {
  EXPECT_THAT(Before(kCommit, kMultiply).Results(), Each(Bits(34)));
  const std::string wider =
      absl::StrCat("wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 ",
                   Registers(0, 8), ", %d0, %d0, 1, 1, 1, 0, 0;");
  EXPECT_THAT(Before(kCommit, wider).Fault(), HasSubstr("missing fence"));
  EXPECT_THAT(Before(kCommit, kFence + wider).Results(), Each(Bits(34)));
}

TEST(WgmmaTest, SharedOperandsStayUntilTheWait) {
  const auto early =
      AllOf(HasSubstr("too early"), HasSubstr("may still be reading"));
  EXPECT_EQ(Then(kOverwrite).Fault(), "");
  EXPECT_THAT(Before(kWait, kOverwrite).Fault(), early);
  EXPECT_THAT(Before(kWait, std::string("bar.sync 0;") + kOverwrite).Fault(),
              early);
}

TEST(WgmmaTest, AWaitSaysNothingOfAnotherWarpgroup) {
  const auto two = [](const std::string& text) {
    Snippet snippet = Then(text);
    snippet.threads = 256;
    return snippet.Fault();
  };
  EXPECT_NE(two(kOverwrite), "");
  EXPECT_EQ(two(std::string("bar.sync 0;") + kOverwrite), "");
}

TEST(WgmmaTest, SharedOperandsNeedABarrierAndAProxyFence) {
  EXPECT_THAT(Good().Without("fence.proxy.async;").Fault(),
              HasSubstr("no fence.proxy.async"));
  EXPECT_THAT(Good().Without("bar.sync 0;").Fault(), HasSubstr("race"));
  EXPECT_THAT(Good()
                  .Without("fence.proxy.async;")
                  .With(kFence, std::string("fence.proxy.async;") + kFence)
                  .Results(),
              Each(Bits(18)));
}

TEST(WgmmaTest, ChecksWhereDescriptorsLead) {
  EXPECT_THAT(Before(kFence, "add.u64 %d0, %d0, 512;").Fault(),
              HasSubstr("uninitialized"));
  EXPECT_THAT(Before(kFence, "add.u64 %d0, %d0, 1024;").Fault(),
              HasSubstr("out of bounds"));
}

TEST(WgmmaTest, TheWarpgroupActsAsOne) {
  for (const char* each : {kFence, kMultiply, kCommit, kWait}) {
    EXPECT_THAT(Before(each, "@!%p0 ").Fault(),
                testing::AnyOf(HasSubstr("divergence"), HasSubstr("too early")))
        << each;
  }
  EXPECT_THAT(Before(kFence, "@%p0 add.u64 %d0, %d0, 1;").Fault(),
              HasSubstr("same descriptor"));
  EXPECT_THAT(Good().With("%d0, 1, 1, 1", "%d0, %p0, 1, 1").Fault(),
              HasSubstr("same scale-d"));
  Snippet more = Good();
  more.threads = 160;
  EXPECT_THAT(more.Fault(), HasSubstr("needs a whole warpgroup"));
}

TEST(WgmmaTest, RefusesOtherTargetsAndOperands) {
  for (const char* target : {"sm_90", "sm_100a"}) {
    Snippet other = Good();
    other.target = target;
    EXPECT_THAT(other.Fault(), HasSubstr("needs the target sm_90a"));
  }
  EXPECT_THAT(Good().With("1, 1, 0;", "1, 2, 0;").Fault(),
              HasSubstr("only 1 or -1"));
  EXPECT_THAT(Good().With("1, 1, 0;", "1, 1, 0, 0;").Fault(),
              HasSubstr("wrong operands"));
}

}  // namespace
}  // namespace heddle::cuda::sim
