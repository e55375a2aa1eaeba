// What the runtime promises its caller, beyond the conformance suite. It runs
// on the simulator, or on a GPU if HEDDLE_TEST_TARGET is `cuda`.

#include "heddle/backends/cuda/device.h"

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <string>

#include "gtest/gtest.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/sim_driver/table.h"
#include "heddle/backends/cuda/test_kernels.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/runtime/plan/driver.h"

namespace heddle::cuda::test {
namespace {

#define ASSERT_OK(status) ASSERT_EQ((status).message(), "")

std::string Target() {
  const char* target = std::getenv("HEDDLE_TEST_TARGET");
  return target != nullptr ? target : sim_driver::kTarget;
}

// A context and a stream, as a caller would have.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(DefaultQueue(target).status());
    queue = DefaultQueue(target).value();
    api = target.starts_with(sim_driver::kTarget) ? &sim_driver::SimulatedApi()
                                                  : InstalledApi().value();
    CUdevice gpu = 0;
    ASSERT_OK(
        HEDDLE_CU(*api, DeviceGet, &gpu, queue->driver().device().device_id));
    ASSERT_OK(HEDDLE_CU(*api, DevicePrimaryCtxRetain, &context, gpu));
    ASSERT_OK(HEDDLE_CU(*api, CtxPushCurrent, context));
    ASSERT_OK(HEDDLE_CU(*api, StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    ASSERT_OK(HEDDLE_CU(*api, MemAlloc, &memory, 20));
  }

  void TearDown() override {
    if (memory != 0) {
      ASSERT_OK(HEDDLE_CU(*api, MemFree, memory));
      CUcontext popped = nullptr;
      ASSERT_OK(HEDDLE_CU(*api, CtxPopCurrent, &popped));
      EXPECT_EQ(popped, context);
    }
  }

  // Two floats, from that byte of the caller's memory on.
  DLTensor Pair(int64_t offset) {
    return {std::bit_cast<void*>(memory + offset), queue->driver().device(), 1,
            kF32, &two};
  }

  const std::string target = Target();
  std::shared_ptr<plan::Queue> queue;
  const Api* api = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  int64_t two = 2;
};

TEST_F(DeviceTest, LoadsAFileAndMixesTensorsOfBothSides) {
  const auto twice =
      LoadSerializedArtifact(
          SerializeArtifact(ArtifactOf("twice", "wide", target)).value())
          .value();
  EXPECT_EQ(plan::QueueOf(*twice), queue);
  Floats values = {1, 2};
  const DLTensor host = {values.data(), {kDLCPU, 0}, 1, kF32, &two};
  const plan::DeviceTensor b = Upload(*queue, {0, 0});
  ASSERT_OK((*twice)(host, Pair(0)));
  ASSERT_OK((*twice)(Pair(0), b));
  EXPECT_EQ(Download(b), (Floats{4, 8}));
  ASSERT_OK((*twice)(b, host));
  EXPECT_EQ(values, (Floats{8, 16}));
}

TEST_F(DeviceTest, RunsInTheOrderOfTheCallersStream) {
  const auto mirror = UseStream(stream, target)
                          .value()
                          ->Load(ArtifactOf("mirror", "staged", target))
                          .value();
  Floats values = {1, 2, 3, 4, 5};
  ASSERT_OK(
      HEDDLE_CU(*api, MemcpyHtoDAsync, memory, values.data(), 20, stream));
  ASSERT_OK((*mirror)(Pair(4), Pair(12)));
  ASSERT_OK((*mirror)(Pair(12), Pair(0)));
  ASSERT_OK(
      HEDDLE_CU(*api, MemcpyDtoHAsync, values.data(), memory, 20, stream));
  ASSERT_OK(HEDDLE_CU(*api, StreamSynchronize, stream));
  EXPECT_EQ(values, (Floats{4, 5, 3, 4, 3}));
}

TEST_F(DeviceTest, QueuedWorkOutlivesItsQueueAndItsTemporaries) {
  Floats values = {1, 2, 0, 0};
  ASSERT_OK(
      HEDDLE_CU(*api, MemcpyHtoDAsync, memory, values.data(), 16, stream));
  ASSERT_OK((*UseStream(stream, target)
                  .value()
                  ->Load(ArtifactOf("mirror", "staged", target))
                  .value())(Pair(0), Pair(8)));
  ASSERT_OK(
      HEDDLE_CU(*api, MemcpyDtoHAsync, values.data(), memory, 16, stream));
  ASSERT_OK(HEDDLE_CU(*api, StreamSynchronize, stream));
  EXPECT_EQ(values, (Floats{1, 2, 3, 2}));
}

TEST_F(DeviceTest, TheDefaultQueueWaitsForTheNullStream) {
  const auto twice = queue->Load(ArtifactOf("twice", "wide", target)).value();
  const plan::DeviceTensor b = Upload(*queue, {0, 0});
  const Floats values = {3, 4};
  ASSERT_OK(
      HEDDLE_CU(*api, MemcpyHtoDAsync, memory, values.data(), 8, nullptr));
  ASSERT_OK((*twice)(Pair(0), b));
  EXPECT_EQ(Download(b), (Floats{6, 8}));
}

TEST_F(DeviceTest, RefusesTensorsThatAreNotWhatTheySay) {
  const auto twice = queue->Load(ArtifactOf("twice", "wide", target)).value();
  EXPECT_TRUE(Says((*twice)(Pair(0), Pair(4)), "overlaps `a`"));
  DLTensor wrong = Pair(8);
  wrong.byte_offset = int64_t{1} << 40;
  EXPECT_TRUE(Says((*twice)(Pair(0), wrong), "`b` spans 8 bytes"));
  Floats values(2);
  wrong = {values.data(), {kDLCUDA, 0}, 1, kF32, &two};
  EXPECT_TRUE(Says((*twice)(wrong, Pair(0)), "`a` is marked as on a GPU"));
  two = 0;  // An empty one may point anywhere.
  ASSERT_OK((*twice)(wrong, Pair(20)));
  EXPECT_TRUE(Says(UseStream(CU_STREAM_PER_THREAD, target).status(),
                   "a queue needs one stream"));
}

TEST_F(DeviceTest, GoesOnAfterALackOfMemory) {
  EXPECT_TRUE(Says(queue->NewTensor(kF32, {{int64_t{1} << 45}}).status(),
                   "not enough memory"));
  EXPECT_EQ(Download(Upload(*queue, {1, 2})), (Floats{1, 2}));
}

TEST_F(DeviceTest, GivesABlockMoreThan48KiB) {
  const auto mirror =
      queue->Load(ArtifactOf("mirror", "shared96", target)).value();
  Floats values(30000);
  std::iota(values.begin(), values.end(), 0.0F);
  const plan::DeviceTensor b = Upload(*queue, values);
  ASSERT_OK((*mirror)(Upload(*queue, values), b));
  std::iota(values.rbegin(), values.rend(), 1.0F);
  EXPECT_EQ(Download(b), values);
}

}  // namespace
}  // namespace heddle::cuda::test
