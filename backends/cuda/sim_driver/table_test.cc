// The simulated driver refuses what the API's manual does not promise.

#include "heddle/backends/cuda/sim_driver/table.h"

#include <cuda.h>

#include <thread>

#include "gtest/gtest.h"

namespace heddle::cuda::sim_driver {
namespace {

constexpr char kPtx[] = R"(
.version 8.0
.target sm_86
.address_size 64
.visible .entry seven(.param .u64 p) .maxntid 64, 1, 1 {
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [p];
  cvta.to.global.u64 %rd2, %rd1;
  st.global.u32 [%rd2], 7;
  ret;
})";

class TableTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(api.Init(0), CUDA_SUCCESS);
    Push(1);  // sm_86
    ASSERT_EQ(api.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    ASSERT_EQ(api.MemAlloc(&memory, 4), CUDA_SUCCESS);
    ASSERT_EQ(Load(kPtx), CUDA_SUCCESS);
    ASSERT_EQ(api.ModuleGetFunction(&function, module, "seven"), CUDA_SUCCESS);
  }

  void TearDown() override {
    while (api.CtxPopCurrent(nullptr) == CUDA_SUCCESS) {
    }
  }

  void Push(CUdevice device) {
    CUcontext context = nullptr;
    ASSERT_EQ(api.DevicePrimaryCtxRetain(&context, device), CUDA_SUCCESS);
    ASSERT_EQ(api.CtxPushCurrent(context), CUDA_SUCCESS);
  }

  CUresult Load(const char* image) {
    return api.ModuleLoadDataEx(&module, image, 0, nullptr, nullptr);
  }

  CUresult Launch(unsigned blocks_y = 1, unsigned threads = 1,
                  unsigned shared_bytes = 0) {
    void* arguments[] = {&memory};
    return api.LaunchKernel(function, 1, blocks_y, 1, threads, 1, 1,
                            shared_bytes, stream, arguments, nullptr);
  }

  int ReadOn(CUstream reader) {
    int value = 0;
    EXPECT_EQ(api.MemcpyDtoHAsync(&value, memory, 4, reader), CUDA_SUCCESS);
    EXPECT_EQ(value, 0);
    EXPECT_EQ(api.StreamSynchronize(reader), CUDA_SUCCESS);
    return value;
  }

  const Api& api = SimulatedApi();
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

TEST_F(TableTest, RunsACommandOnlyForThoseThatWaitForIt) {
  ASSERT_EQ(Launch(), CUDA_SUCCESS);
  EXPECT_NE(ReadOn(nullptr), 7);
  EXPECT_EQ(ReadOn(stream), 7);

  CUstream other = nullptr;
  ASSERT_EQ(api.MemAlloc(&memory, 4), CUDA_SUCCESS);
  ASSERT_EQ(api.StreamCreate(&stream, CU_STREAM_DEFAULT), CUDA_SUCCESS);
  ASSERT_EQ(api.StreamCreate(&other, CU_STREAM_DEFAULT), CUDA_SUCCESS);
  ASSERT_EQ(Launch(), CUDA_SUCCESS);
  EXPECT_NE(ReadOn(other), 7);
  EXPECT_EQ(ReadOn(nullptr), 7);
}

TEST_F(TableTest, ReleasingWaitsForNothing) {
  ASSERT_EQ(Launch(), CUDA_SUCCESS);
  ASSERT_EQ(api.MemFree(memory), CUDA_SUCCESS);
  EXPECT_EQ(api.MemFree(memory), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(api.StreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);

  ASSERT_EQ(api.MemAlloc(&memory, 4), CUDA_SUCCESS);
  ASSERT_EQ(Launch(), CUDA_SUCCESS);
  ASSERT_EQ(api.ModuleUnload(module), CUDA_SUCCESS);
  EXPECT_EQ(api.StreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(Launch(), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(TableTest, HoldsALaunchToItsLimits) {
  EXPECT_EQ(Launch(0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(65536), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(1, 65), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(1, 1, 49153), CUDA_ERROR_INVALID_VALUE);
  constexpr auto kKey = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  EXPECT_EQ(api.FuncSetAttribute(function, kKey, 101377),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(api.FuncSetAttribute(function, kKey, 101376), CUDA_SUCCESS);
  EXPECT_EQ(Launch(1, 1, 101376), CUDA_SUCCESS);
  EXPECT_EQ(ReadOn(stream), 7);
}

TEST_F(TableTest, NeedsTheRightContextOnThisThread) {
  std::thread([&] { EXPECT_EQ(Launch(), CUDA_ERROR_INVALID_CONTEXT); }).join();
  Push(0);  // sm_80
  EXPECT_EQ(Launch(), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(Load(kPtx), CUDA_ERROR_NO_BINARY_FOR_GPU);
}

TEST_F(TableTest, RefusesBadArguments) {
  char bytes[5] = {};
  EXPECT_EQ(api.MemcpyHtoDAsync(memory, bytes, 5, stream),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(api.MemAlloc(&memory, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(api.ModuleGetFunction(&function, module, "eight"),
            CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(Load("nonsense"), CUDA_ERROR_INVALID_PTX);
}

}  // namespace
}  // namespace heddle::cuda::sim_driver
