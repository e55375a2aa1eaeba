// What one thread computes, at the edges. The values follow from the manual.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::HasSubstr;

struct Case {
  std::string_view code;  // Writes one of %p0, %h0, %r0 and %d0.
  uint64_t result;
};

void Check(std::initializer_list<Case> cases) {
  for (const auto& [code, result] : cases) {
    const TestOutcome outcome =
        RunBody(absl::StrCat("mov.pred %p0, 0; mov.b16 %h0, 0; mov.b32 %r0, 0;"
                             "mov.b64 %d0, 0;\n",
                             code, R"(;
        selp.u64 %d1, 1, %d0, %p0;
        cvt.u64.u16 %d2, %h0;
        cvt.u64.u32 %d3, %r0;
        or.b64 %d1, %d1, %d2;
        or.b64 %d1, %d1, %d3;
        st.u64 [%global], %d1;)"),
                {.threads = 1, .target = "sm_100a", .words = 16});
    ASSERT_EQ(outcome.verdict(), "OK") << code;
    EXPECT_EQ(absl::StrCat(absl::Hex(uint64_t{outcome.words[1]} << 32 |
                                     outcome.words[0])),
              absl::StrCat(absl::Hex(result)))
        << code;
  }
}

TEST(InstructionsTest, IntegerArithmetic) {
  Check({{"add.s32 %r0, 0x7FFFFFFF, 1", 0x8000'0000},
         {"add.sat.s32 %r0, 0x7FFFFFFF, 1", 0x7FFF'FFFF},
         {"sub.sat.s32 %r0, -2, 0x7FFFFFFF", 0x8000'0000},
         {"sub.u16 %h0, 1, 2", 0xFFFF},
         {"add.u16x2 %r0, 0x0001FFFF, 0x00020001", 0x3'0000},
         {"mul.lo.u16 %h0, 0xFFFF, 0xFFFF", 1},
         {"mul.hi.s16 %h0, -2, 3", 0xFFFF},
         {"mul.wide.s16 %r0, -2, 3", 0xFFFF'FFFA},
         {"mul.wide.u16 %r0, 0xFFFF, 0xFFFF", 0xFFFE'0001},
         {"mul.hi.s32 %r0, -1, 5", 0xFFFF'FFFF},
         {"mul.hi.u32 %r0, -1, 5", 4},
         {"mul.wide.s32 %d0, -1, 5", -5ULL},
         {"mad.wide.u32 %d0, -1, 2, 3", 0x2'0000'0001},
         {"mul.hi.u64 %d0, -1, -1", -2ULL},
         {"mul.hi.s64 %d0, 0x8000000000000000, 4", -2ULL},
         {"mad.lo.s64 %d0, -3, 4, 2", -10ULL},
         {"mad.hi.sat.s32 %r0, 0x10000, 0x10000, 0x7FFFFFFF", 0x7FFF'FFFF},
         {"mul24.lo.s32 %r0, 0x01FFFFFF, 2", 0xFFFF'FFFE},
         {"mul24.hi.u32 %r0, 0x800000, 0x800000", 0x4000'0000},
         {"div.s32 %r0, -7, 2", 0xFFFF'FFFD},
         {"rem.s32 %r0, -7, 2", 0xFFFF'FFFF},
         {"div.u32 %r0, -7, 2", 0x7FFF'FFFC},
         {"div.s64 %d0, 0x8000000000000000, -1", 1ULL << 63},
         {"rem.s64 %d0, 0x8000000000000000, -1", 0},
         {"div.u16 %h0, 1, 0", 0xFFFF},
         {"min.s16 %h0, -1, 1", 0xFFFF},
         {"min.u64 %d0, -1, 1", 1},
         {"max.s32 %r0, -1, 1", 1},
         {"max.relu.s32 %r0, -1, -2", 0},
         {"abs.s32 %r0, 0x80000000", 0x8000'0000},
         {"abs.s16 %h0, -3", 3},
         {"neg.s64 %d0, 1", -1ULL},
         {"sad.s32 %r0, -2, 3, 10", 15},
         {"dp4a.s32.u32 %r0, 0xFF020304, 0xFF010101, 1000", 754},
         {"dp2a.hi.u32.s32 %r0, 0x00020003, 0xFF040000, 0", 10}});
}

TEST(InstructionsTest, Carries) {
  Check(
      {{"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3", 6},
       {"add.cc.u64 %d1, -1, 1; addc.cc.u64 %d1, -1, 0; addc.u32 %r0, 0, 0", 1},
       {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 3", 1},
       {"sub.cc.s32 %r1, -1, 1; subc.u32 %r0, 5, 3", 2},
       {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0",
        0xFFFF'FFFF}});
}

TEST(InstructionsTest, Bits) {
  Check({{"shl.b32 %r0, 1, 32", 0},
         {"shl.b16 %h0, 0xFFFF, 15", 0x8000},
         {"shl.b64 %d0, 1, 63", 1ULL << 63},
         {"shr.s32 %r0, -8, 100", 0xFFFF'FFFF},
         {"shr.u32 %r0, -8, 32", 0},
         {"shr.s16 %h0, -8, 1", 0xFFFC},
         {"shr.b64 %d0, -1, 63", 1},
         {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
         {"shf.r.clamp.b32 %r0, 5, 7, 33", 7},
         {"not.b16 %h0, 1", 0xFFFE},
         {"cnot.b32 %r0, 0", 1},
         {"not.pred %p1, %p0; xor.pred %p0, %p1, %p0", 1},
         {"lop3.b32 %r0, 0xF0, 0xCC, 0xAA, 0x1B", 0xFFFF'FF1B},
         {"popc.b64 %r0, -1", 64},
         {"clz.b32 %r0, 0", 32},
         {"clz.b64 %r0, 1", 63},
         {"brev.b32 %r0, 6", 0x6000'0000},
         {"bfind.s32 %r0, -1", 0xFFFF'FFFF},
         {"bfind.s32 %r0, -9", 3},
         {"bfind.shiftamt.u64 %r0, 1", 63},
         {"bfe.s32 %r0, 0xF0, 4, 4", 0xFFFF'FFFF},
         {"bfe.s32 %r0, 0x80000000, 30, 8", 0xFFFF'FFFE},
         {"bfe.u32 %r0, 0x80000000, 30, 8", 2},
         {"bfe.s64 %d0, -1, 3, 0", 0},
         {"bfi.b32 %r0, 0xFF, 1, 28, 8", 0xF000'0001},
         {"bmsk.clamp.b32 %r0, 30, 40", 0xC000'0000},
         {"szext.wrap.s32 %r0, 0x80, 40", 0xFFFF'FF80},
         {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7851", 0x77FF'5511},
         {"prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1", 0x6677'0011},
         {"mov.b16 %h1, 2; mov.b32 %r0, {%h1, 1}", 0x1'0002},
         {"mov.b64 {_, %r0}, 0x100000002", 1}});
}

TEST(InstructionsTest, FloatArithmetic) {
  Check(
      {{"add.f32 %r0, 1.0, 0f33800000", 0x3F80'0000},
       {"add.rp.f32 %r0, 1.0, 0f00000001", 0x3F80'0001},
       {"sub.rm.f32 %r0, 1.0, 1.0", 0x8000'0000},
       {"add.rz.f64 %d0, 1.0, 0d8000000000000001", 0x3FEF'FFFF'FFFF'FFFF},
       {"add.f32 %r0, 0f00000001, 0f00000001", 2},
       {"add.ftz.f32 %r0, 0f80000001, 0f80000001", 0x8000'0000},
       {"mul.ftz.f32 %r0, 0f00800000, 0.5", 0},
       {"mul.rz.f32 %r0, 0f7F7FFFFF, 2.0", 0x7F7F'FFFF},
       {"mul.f32 %r0, 0f7F800000, 0.0", 0x7FFF'FFFF},
       {"add.sat.f32 %r0, 0f7FC00000, 1.0", 0},
       {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x2880'0000},
       {"fma.rm.f32 %r0, 0f3F800001, 0fBF800001, 0.0", 0xBF80'0003},
       // The product is a tie, which the tiny term breaks.
       {"fma.rn.ftz.f32 %r0, 0f3F800800, 0f3F800800, 0f00800000", 0x3F80'1001},
       {"div.rn.f32 %r0, 1.0, 3.0", 0x3EAA'AAAB},
       {"div.rz.f32 %r0, 1.0, 3.0", 0x3EAA'AAAA},
       {"div.approx.f32 %r0, 0f7F000000, 0f7F000000", 0},
       {"div.full.f32 %r0, 0f7F000000, 0f7F000000", 0x3F80'0000},
       {"rcp.rp.f64 %d0, 3.0", 0x3FD5'5555'5555'5556},
       {"rcp.approx.ftz.f64 %d0, 3.0", 0x3FD5'5555'0000'0000},
       {"sqrt.rp.f32 %r0, 2.0", 0x3FB5'04F4},
       {"sqrt.rn.f32 %r0, -1.0", 0x7FFF'FFFF},
       {"rsqrt.approx.f32 %r0, 0f80000000", 0xFF80'0000},
       {"ex2.approx.f32 %r0, -149.0", 1},
       {"ex2.approx.ftz.f32 %r0, -127.0", 0},
       {"lg2.approx.f32 %r0, 8.0", 0x4040'0000},
       {"sin.approx.f32 %r0, 0f80000000", 0x8000'0000},
       {"cos.approx.f32 %r0, 0.0", 0x3F80'0000},
       {"tanh.approx.f32 %r0, 0fFF800000", 0xBF80'0000},
       {"min.f32 %r0, 0f7FC00000, 1.0", 0x3F80'0000},
       {"max.f64 %d0, 1.0, 0d7FF8000000000000", 0x3FF0'0000'0000'0000},
       {"max.NaN.f32 %r0, 1.0, 0f7FC00000", 0x7FFF'FFFF},
       {"min.NaN.f32 %r0, 0f7FC00000, 1.0", 0x7FFF'FFFF},
       {"min.f32 %r0, 0f00000000, 0f80000000", 0x8000'0000},
       {"max.f32 %r0, 0f00000000, 0f80000000", 0},
       {"max.f32 %r0, 0.5, 0.25, 1.0", 0x3F80'0000},
       {"neg.f32 %r0, 0.0", 0x8000'0000},
       {"abs.ftz.f32 %r0, 0f80000001", 0},
       {"copysign.f32 %r0, -2.0, 1.0", 0xBF80'0000}});
}

TEST(InstructionsTest, HalfArithmetic) {
  Check({{"mov.b16 %h1, 0x7BFF; add.f16 %h0, %h1, %h1", 0x7C00},
         {"mov.b32 %r1, 0x3C000001; add.f16x2 %r0, %r1, %r1", 0x4000'0002},
         {"mov.b32 %r1, 0x3C000001; add.ftz.f16x2 %r0, %r1, %r1", 0x4000'0000},
         {"mov.b32 %r1, 0x4000C040; mul.bf16x2 %r0, %r1, %r1", 0x4080'4110},
         {"mov.b16 %h1, 0x3F88; mov.b16 %h2, 1; fma.rn.bf16 %h0, %h1, %h1, %h2",
          0x3F91},
         {"mov.b16 %h1, 0xB800; fma.rn.relu.f16 %h0, %h1, %h1, %h1", 0},
         {"mov.b32 %r1, 0x7E00BC00; mov.b32 %r2, 0x3C003C00;"
          "min.f16x2 %r0, %r1, %r2",
          0x3C00'BC00},
         {"mov.b32 %r1, 0x3F80BF80; neg.bf16x2 %r0, %r1", 0xBF80'3F80}});
}

TEST(InstructionsTest, Comparisons) {
  Check({{"setp.lt.s32 %p0, -1, 0", 1},
         {"setp.lo.u32 %p0, -1, 0", 0},
         {"setp.ge.u64 %p0, -1, 0", 1},
         {"setp.gt.s16 %p0, 0x8000, 0", 0},
         {"setp.ne.f32 %p0, 0f7FC00000, 1.0", 0},
         {"setp.neu.f32 %p0, 0f7FC00000, 1.0", 1},
         {"setp.geu.f64 %p0, 0.5, 1.0", 0},
         {"setp.nan.f64 %p0, 0d7FF8000000000000, 1.0", 1},
         {"setp.num.f32 %p0, 0f7F800000, 1.0", 1},
         {"setp.eq.f32 %p0, 0f80000000, 0.0", 1},
         {"setp.eq.ftz.f32 %p0, 0f00000001, 0.0", 1},
         {"setp.eq.and.b32 %p0, 1, 1, !%p0", 1},
         {"setp.lt.s32 %p1|%p0, 1, -1", 1},
         {"mov.b32 %r1, 0xBC003C00; mov.b32 %r2, 0;"
          "setp.lt.f16x2 %p1|%p0, %r1, %r2",
          1},
         {"set.lt.u32.s32 %r0, -1, 0", 0xFFFF'FFFF},
         {"set.gtu.f32.f32 %r0, 0f7FC00000, 0.0", 0x3F80'0000},
         {"selp.f32 %r0, 2.0, 1.0, %p0", 0x3F80'0000},
         {"slct.u32.f32 %r0, 1, 2, 0f80000000", 1},
         {"slct.u32.s32 %r0, 1, 2, -1", 2},
         {"testp.subnormal.f32 %p0, 0f80000001", 1},
         {"testp.finite.f64 %p0, 0d7FF0000000000000", 0}});
}

TEST(InstructionsTest, Conversions) {
  Check({{"mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1", 0xFFFF'FF80},
         {"mov.b32 %r1, 0x180; cvt.s8.u32 %h0, %r1", 0xFF80},
         {"cvt.u64.s32 %d0, -1", -1ULL},
         {"cvt.s64.u32 %d0, -1", 0xFFFF'FFFF},
         {"cvt.sat.u8.s32 %r0, -1", 0},
         {"cvt.sat.s8.s32 %r0, -1000", 0xFFFF'FF80},
         {"cvt.sat.s32.u64 %r0, -1", 0x7FFF'FFFF},
         {"cvt.rn.f32.s32 %r0, 16777217", 0x4B80'0000},
         {"cvt.rp.f32.s32 %r0, 16777217", 0x4B80'0001},
         {"cvt.rz.f32.u64 %r0, -1", 0x5F7F'FFFF},
         {"cvt.rn.f32.u32 %r0, -1", 0x4F80'0000},
         {"cvt.rn.f64.s64 %d0, 0x8000000000000000", 0xC3E0'0000'0000'0000},
         {"cvt.rn.f16.s32 %h0, 65520", 0x7C00},
         {"cvt.rni.s32.f32 %r0, 2.5", 2},
         {"cvt.rmi.s32.f32 %r0, -0.25", 0xFFFF'FFFF},
         {"cvt.rzi.s32.f32 %r0, 3.0e9", 0x7FFF'FFFF},
         {"cvt.rzi.u32.f32 %r0, -3.0", 0},
         {"cvt.rzi.u64.f64 %d0, 1.0e19", 10'000'000'000'000'000'000U},
         {"cvt.rzi.s16.f32 %h0, -1.0e9", 0x8000},
         {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
         {"cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", 0x8000'0000},
         {"cvt.rzi.s64.f32 %d0, 0f7FC00000", 1ULL << 63},
         {"cvt.rpi.f32.f32 %r0, -0.5", 0x8000'0000},
         {"cvt.sat.f32.f32 %r0, 7.0", 0x3F80'0000},
         {"cvt.rn.f32.f64 %r0, 1.0e300", 0x7F80'0000},
         {"cvt.rz.f32.f64 %r0, 1.0e300", 0x7F7F'FFFF},
         {"cvt.f64.f32 %d0, 0f00000001", 0x36A0'0000'0000'0000},
         {"cvt.rn.f16.f32 %h0, 0f33000000", 0},
         {"cvt.rn.f16.f32 %h0, 0f33000001", 1},
         {"cvt.rn.f16.f32 %h0, 0fFFC00000", 0x7FFF},
         {"cvt.rn.satfinite.f16.f32 %h0, 0fFF800000", 0xFBFF},
         {"cvt.rn.f16.f64 %h0, 0d3FF0020000000001", 0x3C01},
         {"cvt.rn.bf16.f32 %h0, 0f3F808000", 0x3F80},
         {"cvt.rn.bf16.f32 %h0, 0f3F818000", 0x3F82},
         {"cvt.rn.bf16.f32 %h0, 0f7F800001", 0x7FFF},
         {"cvt.rn.relu.bf16x2.f32 %r0, 1.0, -1.0", 0x3F80'0000},
         {"cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3F80'2000},
         {"mov.b16 %h1, 0x8001; cvt.f32.f16 %r0, %h1", 0xB380'0000},
         {"mov.b16 %h1, 0xFC00; cvt.f32.f16 %r0, %h1", 0xFF80'0000},
         {"mov.b16 %h1, 1; cvt.f32.bf16 %r0, %h1", 0x1'0000}});
}

TEST(InstructionsTest, LoadsAndStores) {
  Check({{"st.shared.u32 [%shared], 0x8000; ld.shared.s8 %r0, [%shared+1]",
          0xFFFF'FF80},
         {"st.u32 [%global], -1; ld.global.u16 %d0, [%global+2]", 0xFFFF},
         {"ld.v4.u32 {_, _, _, %r0}, [%global+16]", 7},
         {"st.v2.u16 [%global], {1, 2}; ld.u32 %r0, [%global]", 0x2'0001},
         {".local .u32 x[2]; cvta.local.u64 %d1, x; st.u32 [%d1+4], 9;"
          "ld.local.u32 %r0, [x+4]",
          9},
         {"cvta.shared.u64 %d1, tile; isspacep.shared %p0, %d1", 1}});
}

TEST(InstructionsTest, Atomics) {
  const auto check = [](std::string_view old, std::string_view code,
                        uint64_t result) {
    Check({{absl::StrCat("st.u32 [%global], ", old, "; st.shared.u32 [%slot], ",
                         old, ";", code, "; ld.u32 %r0, [%global]"),
            result}});
  };
  check("-1", "red.min.s32 [%global], 1", 0xFFFF'FFFF);
  check("-1", "red.min.u32 [%global], 1", 1);
  check("5", "red.inc.u32 [%global], 5", 0);
  check("0", "red.dec.u32 [%global], 5", 5);
  check("6", "red.xor.b32 [%global], 3", 5);
  check("5", "atom.cas.b32 %r1, [%global], 4, 9", 5);
  check("0x50000", "atom.cas.b16 %h1, [%global+2], 5, 9", 0x9'0000);
  check("5", "atom.exch.b32 %r1, [%global], 2; red.add.u32 [%global], %r1", 7);
  check("0x3C000001",
        "mov.b32 %r1, 0x3C000001; red.add.noftz.f16x2 [%global], %r1",
        0x4000'0002);
  check("1", "red.global.add.f32 [%global], 0f00000001", 0);
  check("1",
        "red.shared.add.f32 [%slot], 0f00000001; ld.shared.u32 %r1, [%slot];"
        "st.u32 [%global], %r1",
        2);
}

TEST(InstructionsTest, UnknownOnesAreErrorsEvenIfTheyNeverRun) {
  for (const std::string_view code :
       {"frobnicate.b32 %r0, %r1", "add.s32.sat.sat %r0, %r1, %r2",
        "add.b32 %r0, %r1, %r2", "add.rn.s32 %r0, %r1, %r2",
        "fma.f32 %r0, %r1, %r2, %r3", "div.f32 %r0, %r1, %r2",
        "cvt.f32.s32 %r0, %r1", "cvt.rn.satfinite.e4m3x2.f32 %h0, %r1, %r2",
        "setp.ltu.s32 %p0, %r1, %r2", "st.const.u32 [%d0], 1",
        "atom.min.f32 %r0, [%d0], %r1", "barrier.cluster.arrive",
        "tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%d0, {%r4}]"}) {
    EXPECT_THAT(RunBody(absl::StrCat("ret;\n", code, ";")).verdict(),
                HasSubstr(absl::StrCat("INVALID_ARGUMENT: PTX line 20: `",
                                       code.substr(0, code.find(' ')),
                                       "` is an instruction that the simulator "
                                       "does not know")));
  }
}

TEST(InstructionsTest, NeedTheirOperandsAndTargets) {
  EXPECT_THAT(RunBody("add.s32 %r0, %r1;").verdict(),
              HasSubstr("has the wrong operands"));
  EXPECT_THAT(RunBody("add.s32 %r0, %r1, %d0;").verdict(),
              HasSubstr("cannot use `%d0`, of another size"));
  EXPECT_THAT(RunBody("mov.u32 %r0, %clock;").verdict(),
              HasSubstr("reads the unknown `%clock`"));
  EXPECT_THAT(RunBody("fence.proxy.async;", {.target = "sm_80"}).verdict(),
              HasSubstr("needs the target sm_90 or later"));
}

}  // namespace
}  // namespace heddle::cuda::sim
