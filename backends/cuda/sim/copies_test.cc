// Where asynchronous copies put their bytes.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/tensor_map.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {
namespace {

using ::testing::HasSubstr;

// Thread t copies word t of shared memory to word 1024 + t.
constexpr std::string_view kShow =
    "ld.shared.u32 %r0, [%slot]; st.u32 [%mine+4096], %r0;";

TEST(SmallCopiesTest, PadWithZerosAndReadNoFurther) {
  // The last copy would run past the end of memory, or start there.
  const TestOutcome outcome = RunBody(absl::StrCat(R"(
    setp.eq.u32 %p0, %t, 0;
    @%p0 cp.async.cg.shared.global [%shared], [%global+16], 16;
    @%p0 cp.async.cg.shared.global [%shared+16], [%global+8192], 16, 5;
    @%p0 cp.async.ca.shared.global [%shared+32], [%global+9000], 8, 0;
    @%p0 cp.async.ca.shared.global [%shared+40], [%global+9000], 8, %p0;
    cp.async.wait_all; bar.sync 0;)",
                                                   kShow),
                                      {.threads = 12, .words = 2050});
  ASSERT_EQ(outcome.verdict(), "OK");
  EXPECT_THAT(std::vector(&outcome.words[1024], &outcome.words[1036]),
              testing::ElementsAre(4, 5, 6, 7, 2048, 1, 0, 0, 0, 0, 0, 0));
}

// 20 rows of 42 words, 48 words apart.
TiledTensor Matrix(uint32_t width, int swizzle_bytes) {
  return {.element_bytes = 4,
          .extents = {42, 20},
          .strides = {192},
          .box = {width, 16},
          .swizzle_bytes = swizzle_bytes};
}

TestOutcome LoadBox(const TiledTensor& tensor, int x, int y, uint32_t words,
                    std::string_view place = "%shared") {
  return RunBody(absl::StrCat(R"(
    setp.eq.u32 %p1, %t, 0;
    @%p1 mbarrier.init.shared.b64 [%bar], 1;
    bar.sync 0;
    @%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], )",
                              4 * words, R"(;
    @%p1 cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [)",
                              place, "], [%map, {", x, ", ", y, R"(}], [%bar];
    spin: mbarrier.try_wait.parity.shared.b64 %p2, [%bar], 0; @!%p2 bra spin;)",
                              kShow),
                 {.threads = words, .tensor = tensor});
}

TEST(TensorCopiesTest, LoadsFillWithZerosOutsideTheTensor) {
  for (const auto& [left, top] : {std::pair(-4, -3), std::pair(36, 10)}) {
    const TestOutcome outcome = LoadBox(Matrix(12, 0), left, top, 12 * 16);
    ASSERT_EQ(outcome.verdict(), "OK");
    for (int i = 0; i < 12 * 16; ++i) {
      const int x = left + i % 12;
      const int y = top + i / 12;
      const bool is_inside = x >= 0 && x < 42 && y >= 0 && y < 20;
      ASSERT_EQ(outcome.words[1024 + i], is_inside ? y * 48 + x : 0) << i;
    }
  }
}

TEST(TensorCopiesTest, LoadsSkipRowsByTheElementStride) {
  TiledTensor tensor = Matrix(4, 0);
  tensor.element_strides = {1, 3};
  const TestOutcome outcome = LoadBox(tensor, 0, 1, 4 * 6);
  ASSERT_EQ(outcome.verdict(), "OK");
  EXPECT_EQ(outcome.words[1024 + 4 * 5 + 2], 16 * 48 + 2);
}

TEST(TensorCopiesTest, SwizzlesPermuteChunksByTheirLineOf128Bytes) {
  for (const int width : {8, 16, 32}) {
    const TestOutcome outcome =
        LoadBox(Matrix(width, 4 * width), 0, 0, 16 * width);
    ASSERT_EQ(outcome.verdict(), "OK");
    for (int y = 0; y < 16; ++y) {
      const int turn = width == 32   ? y % 8
                       : width == 16 ? y / 2 % 4
                                     : y / 4 % 2;
      for (int x = 0; x < width; ++x) {
        ASSERT_EQ(outcome.words[1024 + y * width + (x / 4 ^ turn) * 4 + x % 4],
                  y * 48 + x);
      }
    }
    EXPECT_EQ(outcome.Of("cp").global_loads.sectors, 2 * width);
    EXPECT_EQ(outcome.Of("cp").global_loads.least_sectors, 2 * width);
  }
}

TEST(TensorCopiesTest, StoresLeaveWhatIsOutsideTheTensor) {
  const TestOutcome outcome = RunBody(R"(
    add.u32 %r0, %t, 5000; st.shared.u32 [%slot], %r0;
    fence.proxy.async; bar.sync 0;
    setp.eq.u32 %p1, %t, 0;
    @%p1 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group
        [%map, {36, 10}], [%shared];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;)",
                                      {.threads = 128, .tensor = Matrix(8, 0)});
  ASSERT_EQ(outcome.verdict(), "OK");
  for (int i = 0; i < 2048; ++i) {
    const int x = i % 48 - 36;
    const int y = i / 48 - 10;
    const bool is_stored = x >= 0 && x < 6 && y >= 0 && y < 10;
    ASSERT_EQ(outcome.words[i], is_stored ? 5000 + y * 8 + x : i) << i;
  }
}

TEST(TensorCopiesTest, RefuseWhatHardwareWould) {
  EXPECT_THAT(LoadBox(Matrix(4, 0), 1, 0, 64).verdict(),
              HasSubstr("misaligned: the box's offset"));
  EXPECT_THAT(LoadBox(Matrix(4, 0), 0, 0, 64, "%shared+16").verdict(),
              HasSubstr("misaligned: the shared address"));
  EXPECT_THAT(LoadBox(Matrix(4, 0), 0, 0, 64, "%shared+8064").verdict(),
              HasSubstr("out of bounds: writes shared"));
  EXPECT_THAT(RunBody("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group "
                      "[%map, {0}], [%shared];")
                  .verdict(),
              HasSubstr("there is no tensor map"));
  TiledTensor tensor = Matrix(64, 128);
  tensor.address = 256;
  EXPECT_THAT(EncodeTensorMap(tensor).status().message(),
              HasSubstr("no wider than its swizzle"));
}

}  // namespace
}  // namespace heddle::cuda::sim
