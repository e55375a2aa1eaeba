// Each detector fires on a kernel, and is silent on that kernel's right twin.

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::ContainsRegex;

struct Wrong {
  std::string_view text;
  std::string_view fault;  // A regular expression.
};

// Runs the body with each text in the place of its `?`.
void Twins(std::string_view body, std::string_view right,
           std::initializer_list<Wrong> wrongs,
           const TestOptions& options = {.threads = 64}) {
  const auto verdict = [&](std::string_view text) {
    return RunBody(absl::StrReplaceAll(body, {{"?", text}}), options).verdict();
  };
  EXPECT_EQ(verdict(right), "OK") << body;
  for (const auto& [text, fault] : wrongs) {
    EXPECT_THAT(verdict(text), ContainsRegex(std::string(fault))) << text;
  }
}

TEST(RacesTest, NamesBothAccesses) {
  EXPECT_EQ(RunBody("st.shared.u32 [%slot], 1;\nld.shared.u32 %r0, [%shared];")
                .verdict(),
            "FAILED_PRECONDITION: kernel `k`, block (0, 0, 0), thread (1, 0, "
            "0), PTX line 20 (ld.shared.u32): race: reads shared address "
            "0x800, which thread (0, 0, 0) wrote at PTX line 19; nothing "
            "orders the two");
}

TEST(RacesTest, ReadAfterWrite) {
  Twins("st.shared.u32 [%slot], 1; ? ld.shared.u32 %r0, [%shared];",
        "bar.sync 0;",
        {{"", "race: reads shared"},
         {"membar.gl;", "race: reads shared"},
         {"bar.warp.sync -1;", R"(thread \(32, 0, 0\).*race)"}});
}

TEST(RacesTest, WriteAfterRead) {
  Twins(
      "ld.u32 %r0, [%global]; ? st.u32 [%mine], 1;", "bar.sync 0;",
      {{"", "race: writes global .* read at"}, {"bar.warp.sync -1;", "race"}});
}

TEST(RacesTest, LanesOfAWarpAreNotInStep) {
  Twins(R"(st.shared.u32 [%slot], 1; ?
           xor.b32 %r1, %slot, 4; ld.shared.u32 %r0, [%r1];)",
        "bar.warp.sync -1;",
        {{"", "race"}, {"shfl.sync.idx.b32 %r1, %t, 0, 31, -1;", "race"}});
}

TEST(RacesTest, EveryReaderOfABroadcastIsChecked) {
  Twins(R"(setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [%shared], 1;
           setp.lt.u32 %p0, %t, 16; ? ld.shared.u32 %r0, [%shared];)",
        "bar.warp.sync -1;",
        {{"@%p0 bar.warp.sync 0xFFFF;", R"(thread \(16, 0, 0\).*race)"}}, {});
}

TEST(RacesTest, BytesOfAWordAreApart) {
  Twins("mad.wide.u32 %d0, %t, 2, %global; st.u16 [%d0], 1; st.u8 [%d0+?], 1;",
        "1", {{"2", "race: writes"}});
}

TEST(RacesTest, BlocksAreNeverOrdered) {
  Twins("bar.sync 0; ? [%mine], 1; bar.sync 0;", "red.add.u32",
        {{"st.u32", R"(race: .* of block \(0, 0, 0\) wrote)"}}, {.blocks = 2});
}

TEST(RacesTest, AtomicsRaceWithPlainAccesses) {
  Twins("red.add.u32 [%global], 1; ? %r0, [%global];", "ld.volatile.u32",
        {{"ld.u32", "race"}});
}

TEST(RacesTest, ANamedBarrierOrdersOnlyItsThreads) {
  Twins(R"(
    st.shared.u32 [%slot], 1;
    setp.ge.u32 %p0, %t, 64; @%p0 ret;
    setp.ge.u32 %p0, %t, 32; @%p0 bar.arrive 1, 64; @%p0 ret;
    bar.sync 1, 64;
    ld.shared.u32 %r0, [%slot+?];)",
        "128", {{"256", "race|uninitialized"}}, {.threads = 96});
}

TEST(RacesTest, ReadOnlyLoadsMustNotSeeWrites) {
  Twins("st.u32 [%mine], 1; bar.sync 0; ? %r0, [%mine];", "ld.global.u32",
        {{"ld.global.nc.u32", "stale"}});
}

TEST(DivergenceTest, Barriers) {
  Twins("setp.ge.u32 %p0, %t, ?; @%p0 bra end; bar.sync 0; end:", "64",
        {{"32", R"(divergence: .* \(32, 0, 0\) has exited)"},
         {"7", "divergence"}});
  Twins(R"(setp.ge.u32 %p0, %t, ?; @%p0 bra other; bar.sync 0; ret;
           other: bar.sync 0;)",
        "0", {{"32", "divergence: other threads"}, {"7", "divergence"}});
  Twins("bar.sync ?;", "15, 32",
        {{"16", "no barrier 16"}, {"0, 96", "for 96 threads"}});
}

TEST(DivergenceTest, MemberMasks) {
  Twins(R"(setp.lt.u32 %p0, %t, 16;
           @%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, ?;
           bar.sync 0;)",
        "0xFFFF",
        {{"-1", "divergence: waits for threads that never come"},
         {"0xFF", "not in its own member mask"}});
}

TEST(AddressesTest, Bounds) {
  Twins("ld.global.u32 %r0, [%mine+?];", "7936",
        {{"7940", "OUT_OF_RANGE.*63.*out of bounds.*offset 8192 of 8192"},
         {"-4", "out of bounds.*offset -4 "},
         {"0x100000000000", "bad address.*in no allocation"}});
  Twins("st.shared.u32 [?], 1;", "%slot+7936",
        {{"%slot+7940", "out of bounds"}, {"0", "out of bounds"}});
  Twins(".local .u32 x[4]; st.local.u32 [x+?], 1;", "12",
        {{"16", "out of bounds: writes local"}});
  Twins("? ", "ld.u32 %r0, [%map];",
        {{"st.u32 [%map], 1;", "in a space that does not allow it"},
         {"ld.param.u32 %r0, [memory+8];", "out of bounds: reads parameter"}});
}

TEST(AddressesTest, Alignment) {
  Twins("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%global+?];", "16",
        {{"8", "OUT_OF_RANGE.*misaligned.*no multiple of 16"}});
  Twins("st.shared.u16 [%slot+?], 1;", "2", {{"1", "misaligned"}});
}

TEST(UninitializedTest, SharedMemory) {
  Twins("st.shared.u16 [%slot], 1; ?;", "ld.shared.u16 %r0, [%slot]",
        {{"ld.shared.u32 %r0, [%slot]", "uninitialized: reads shared"},
         {"red.shared.add.u32 [%slot], 1", "uninitialized: updates shared"}});
  // What an earlier block wrote does not count.
  Twins(R"(mov.u32 %r1, %ctaid.x; setp.lt.u32 %p0, %r1, ?;
           @%p0 st.shared.u32 [%slot], 1; ld.shared.u32 %r0, [%slot];)",
        "2", {{"1", R"(block \(1, 0, 0\).*uninitialized)"}}, {.blocks = 2});
}

TEST(UninitializedTest, TheUnusedPartOfAVectorIsNotRead) {
  Twins(R"(mad.lo.u32 %r2, %t, 8, %shared; st.shared.u32 [%r2], 1;
           ld.shared.v2.u32 {%r0, %r1}, [%r2]; st.u32 [%mine], ?;)",
        "%r0", {{"%r1", "uninitialized"}});
}

TEST(UninitializedTest, AVectorMayEndInPadding) {
  Twins(R"(mad.lo.u32 %r2, %t, 8, %shared; st.shared.u16 [%r2], 1;
           st.shared.u16 [%r2+4], 1; st.shared.u16 [%r2+?], 1;
           ld.shared.v2.u32 {%r0, %r1}, [%r2]; st.u32 [%mine], %r0;
           st.u16 [%mine], %r1;)",
        "2", {{"6", "uninitialized"}});
}

TEST(TrapsTest, Abort) {
  Twins("setp.eq.u32 %p0, %t, ?; @%p0 trap;", "64",
        {{"41", R"(ABORTED.*thread \(41, 0, 0\))"}});
}

TEST(EarlyUseTest, SmallCopies) {
  const std::string two_groups = R"(
    cp.async.ca.shared.global [%slot], [%mine], 4; cp.async.commit_group;
    cp.async.ca.shared.global [%slot+256], [%mine], 4; cp.async.commit_group;)";
  Twins(two_groups + "? ld.shared.u32 %r0, [%slot];", "cp.async.wait_group 1;",
        {{"", "too early: reads shared"},
         {"bar.sync 0;", "too early"},
         {"cp.async.wait_group 2;", "too early"}});
  Twins(two_groups + "? ld.shared.u32 %r0, [%shared+256];",
        "cp.async.wait_all; bar.sync 0;",
        {{"cp.async.wait_group 1; bar.sync 0;", "too early"},
         {"bar.sync 0; cp.async.wait_all;", "race|too early"}});
  Twins(R"(cp.async.ca.shared.global [%slot], [%mine], 4; ?
           cp.async.wait_group 0; st.shared.u32 [%slot], 1;)",
        "cp.async.commit_group;", {{"", "too early: writes"}});
}

constexpr std::string_view kInit = R"(
  setp.eq.u32 %p1, %t, 0;
  @%p1 mbarrier.init.shared.b64 [%bar], 1;
  @%p1 mbarrier.init.shared.b64 [%bar+8], 64;
  bar.sync 0;)";

std::string Wait(std::string_view barrier, int parity) {
  return absl::StrCat("{ spin: mbarrier.try_wait.parity.shared.b64 %p2, [",
                      barrier, "], ", parity, "; @!%p2 bra spin; }");
}

// Of 256 bytes, by thread 0.
std::string BulkLoad(int expected = 256) {
  return absl::StrCat("@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], ",
                      expected, R"(;
      @%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes
          [%shared], [%global], 256, [%bar];)");
}

TEST(MbarriersTest, OrderTheirPhases) {
  Twins(absl::StrCat(kInit, R"(st.shared.u32 [%slot], 1;
          mbarrier.arrive.shared.b64 %d0, [%bar+8]; ?
          ld.shared.u32 %r0, [%shared];)"),
        Wait("%bar+8", 0),
        {{Wait("%bar+8", 1), "race|uninitialized"},
         {Wait("%bar", 0), "deadlock"}});
  Twins(absl::StrCat(kInit, "? mbarrier.arrive.shared.b64 _, [%bar+8];"), "",
        {{"@%p1 mbarrier.inval.shared.b64 [%bar+8]; bar.sync 0;",
          "no valid mbarrier"},
         {"mbarrier.arrive.shared.b64 _, [%bar], 2;", "expects no arrival"}});
}

TEST(EarlyUseTest, SmallCopiesOnAnMbarrier) {
  Twins(absl::StrCat(kInit, R"(cp.async.ca.shared.global [%slot], [%mine], 4;
          cp.async.mbarrier.arrive.noinc.shared.b64 [%bar+8]; ?
          ld.shared.u32 %r0, [%shared];)"),
        Wait("%bar+8", 0), {{"bar.sync 0;", "too early"}});
}

TEST(EarlyUseTest, BulkLoads) {
  const std::string read = "ld.shared.u32 %r0, [%slot];";
  Twins(absl::StrCat(kInit, "?"), BulkLoad() + Wait("%bar", 0) + read,
        {{BulkLoad() + "bar.sync 0;" + read, "too early: reads shared"},
         {BulkLoad() + Wait("%bar", 1) + read, "too early|uninitialized"},
         {BulkLoad(512) + Wait("%bar", 0), "deadlock"},
         {BulkLoad(), "too early: the block ends"}});
  // The next copy must wait for the readers of the last, and for their fences.
  const std::string meet =
      "mbarrier.arrive.shared.b64 _, [%bar+8];" + Wait("%bar+8", 0);
  Twins(absl::StrCat(kInit, BulkLoad(), Wait("%bar", 0), "bar.sync 0;", read,
                     "?", BulkLoad(), Wait("%bar", 1), read),
        "fence.proxy.async.shared::cta;" + meet,
        {{"fence.proxy.async;", "race|too early"},
         {meet, "missing fence: writes shared"}});
}

TEST(EarlyUseTest, BulkStores) {
  const std::string store = R"(
    @%p1 cp.async.bulk.global.shared::cta.bulk_group [%global], [%shared], 256;
    cp.async.bulk.commit_group;)";
  Twins(absl::StrCat(kInit, "st.shared.u32 [%slot], 1; ?", store,
                     "cp.async.bulk.wait_group 0;"),
        "fence.proxy.async; bar.sync 0;",
        {{"bar.sync 0;", "missing fence"}, {"fence.proxy.async;", "race"}});
  const std::string start = absl::StrCat(
      kInit, "st.shared.u32 [%slot], 1; fence.proxy.async; bar.sync 0;", store);
  Twins(start + "? bar.sync 0; st.shared.u32 [%slot], 2;",
        "cp.async.bulk.wait_group.read 0;",
        {{"cp.async.bulk.wait_group.read 1;", "may still be reading"}});
  Twins(start + "? bar.sync 0; ld.u32 %r0, [%mine];",
        "cp.async.bulk.wait_group 0;",
        {{"cp.async.bulk.wait_group.read 0;", "may still be writing"}});
}

}  // namespace
}  // namespace heddle::cuda::sim
