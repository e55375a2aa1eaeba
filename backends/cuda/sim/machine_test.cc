#include "heddle/backends/cuda/sim/machine.h"

#include <array>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::HasSubstr;

TEST(MachineTest, KeepsAllocationsApart) {
  Machine machine(1000);
  const uint64_t a = machine.Allocate(600).value();
  EXPECT_EQ(a % 256, 0);
  EXPECT_TRUE(absl::IsResourceExhausted(machine.Allocate(401).status()));
  const uint64_t b = machine.Allocate(400).value();
  const std::array<uint32_t, 2> written = {0x0302'0103, 7};
  ASSERT_TRUE(machine.Write(a + 596, &written[0], 4).ok());
  ASSERT_TRUE(machine.Write(b, &written[1], 4).ok());
  uint32_t word = 0;
  ASSERT_TRUE(machine.Read(&word, a + 596, 4).ok());
  EXPECT_EQ(word, written[0]);
  EXPECT_TRUE(absl::IsOutOfRange(machine.Read(&word, a + 597, 4)));
  EXPECT_TRUE(absl::IsInvalidArgument(machine.Free(a + 1)));
  ASSERT_TRUE(machine.Free(a).ok());
  EXPECT_TRUE(absl::IsOutOfRange(machine.Write(a, &word, 4)));
  EXPECT_EQ(machine.allocated_bytes(), 400);
}

// The last store makes the launch start again, to watch the earlier load.
TEST(MachineTest, AWriteToAnInputRepeatsNothing) {
  const TestOutcome outcome =
      RunBody(R"(
    ld.global.u32 %r0, [input];
    red.add.u32 [%mine+4096], %r0;
    bar.sync 0;
    setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [input], 0;)",
              {.declarations = ".global .u32 input = 5;"});
  ASSERT_EQ(outcome.verdict(), "OK");
  EXPECT_EQ(outcome.words[1024 + 31], 1024 + 31 + 5);
  EXPECT_EQ(outcome.profile.total.global_stores.requests, 2);
}

TEST(MachineTest, RefusesLaunchesThatNoGpuWouldStart) {
  Machine machine;
  const Kernel kernel =
      machine
          .Load(".target sm_80\n.entry k(.param .u32 n) .maxntid 64 { ret; }")
          ->kernels.at(0);
  const std::vector<std::byte> word(4);
  const auto verdict = [&](const Launch& launch) {
    return machine.Run(kernel, launch).status().ToString();
  };
  EXPECT_EQ(verdict({.block = {8, 8, 1}, .parameters = word}), "OK");
  EXPECT_THAT(verdict({.block = {8, 9, 1}, .parameters = word}),
              HasSubstr("at most 64 threads"));
  EXPECT_THAT(verdict({.grid = {1, 65'536, 1}, .parameters = word}),
              HasSubstr("along axis 1"));
  EXPECT_THAT(verdict({.grid = {0, 1, 1}, .parameters = word}),
              HasSubstr("along axis 0"));
  EXPECT_THAT(verdict({.dynamic_shared_bytes = 1 << 18, .parameters = word}),
              HasSubstr("227 KiB"));
  EXPECT_THAT(verdict({}), HasSubstr("takes 4 bytes of parameters"));
}

TEST(MachineTest, IgnoresAndKeepsTheCallersRounding) {
  std::fesetround(FE_UPWARD);
  const TestOutcome outcome =
      RunBody("add.f32 %r0, 1.0, 0f00000001; st.u32 [%mine], %r0;");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(outcome.words.at(0), 0x3F80'0000);
}

TEST(MachineTest, SaysWhatIsWrongWithAText) {
  const std::string kernel = ".target sm_80\n.entry k() {\n";
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "expected `.target`"},
      {"\x7F"
       "ELF",
       "unknown directive"},
      {kernel + "ret", "line 3: expected a number"},
      {kernel + "bra nowhere; }", "unknown label"},
      {kernel + "a: a: ret; }", "a second label"},
      {kernel + ".reg .b32 %r<99999999999>; }", "cannot use the size"},
      {kernel + ".shared .b8 s[49153]; st.shared.u8 [s], 0; }", "over 48 KiB"},
      {kernel + "call printf; }", "which the module does not define"},
      {kernel + std::string(100'000, '{'), "too deep"},
      {".target sm_80\n.func f() { call f; } .entry k() { call f; }",
       "recursion"}};
  for (const auto& [text, error] : cases) {
    const absl::Status status = Machine().Load(text).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(status.message(), HasSubstr(error));
  }
}

TEST(MachineTest, SurvivesDamagedText) {
  const std::string whole = TestModule(R"(
    .local .v2.u32 x[2]; .param .b32 y;
    setp.eq.u32 %p1|%p2, %t, 0;
    @%p1 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0;
    cp.async.ca.shared.global [%slot], [%mine], 4, 2; cp.async.wait_all;
    mov.u32 %r0, 0;
    again: ld.const.v2.u16 {%h0, _}, [table+4]; mov.b32 %r1, {%h0, %h0};
    st.local.v2.u32 [x+8], {%r0, %r1}; cvt.rn.f32.s32 %r2, %r1;
    fma.rz.f32 %r2, %r2, 0f3F800000, 1.5; atom.add.u32 %r3, [%global+512], %r2;
    shfl.sync.bfly.b32 %r3|%p3, %r3, 1, 31, -1; bfe.s32 %r3, %r3, 4, 8;
    mad.wide.s32 %d0, %r3, 2, %d0; prmt.b32 %r3, %r3, %r2, 0x3210;
    call (y), f, (y); add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 2;
    @%p0 bra again;
    t: .branchtargets end; brx.idx 0, t; end:)",
                                       {.declarations = R"(
    .const .align 4 .u16 table[] = {1, 2, 3, 4};
    .func (.param .b32 b) f(.param .b32 a) { st.param.b32 [b], 1; ret; })"});
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
  std::mt19937 random(1);
  Machine machine;
  std::vector<uint64_t> parameters(17, machine.Allocate(4096).value());
  int refused = 0;
  int ran = 0;
  for (int round = 0; round < 5000; ++round) {
    // Cuts a piece out, or puts another in its place.
    std::string text = whole;
    const size_t at = random() % text.size();
    const size_t from = random() % text.size();
    const size_t length = round == 0 ? 0 : 1 + random() % 8;
    text.replace(at, length, whole.substr(from, round % 2 * length));
    const absl::StatusOr<Module> module = machine.Load(text);
    if (!module.ok()) {
      ASSERT_GT(round, 0) << module.status();
      ASSERT_TRUE(absl::IsInvalidArgument(module.status())) << text;
      ++refused;
      continue;
    }
    for (const Kernel& kernel : module->kernels) {
      ran +=
          machine
              .Run(kernel, {.block = {32, 1, 1},
                            .parameters = std::as_bytes(std::span(parameters)),
                            .max_iterations = 10})
              .ok();
    }
  }
  EXPECT_GT(refused, 1000);
  EXPECT_GT(ran, 100);
  EXPECT_EQ(machine.allocated_bytes(), 4096);
}

}  // namespace
}  // namespace heddle::cuda::sim
