// The calls that the runtime makes of its driver, as a spy in the table sees
// them.

#include "heddle/runtime/plan/driver.h"

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/device.h"
#include "heddle/backends/cuda/platform.h"
#include "heddle/backends/cuda/sim_driver/table.h"
#include "heddle/backends/cuda/tensor_maps.h"
#include "heddle/backends/cuda/test_kernels.h"

namespace heddle::cuda::test {
namespace {

using sim_driver::SimulatedApi;

struct Spy {
  std::map<std::string, int> calls;
  int calls_to_failure = -1;
  std::string failed;
};

Spy& spy() {
  static Spy spy;
  return spy;
}

template <typename Function, typename... Arguments>
CUresult Watch(const std::string& name, Function function,
               Arguments... arguments) {
  ++spy().calls[name];
  if (name.starts_with("cuGetError") || spy().calls_to_failure-- != 0) {
    return function(arguments...);
  }
  spy().failed = name;
  // These leave nothing behind, even when they fail.
  if (name == "cuCtxPopCurrent" || name == "cuStreamSynchronize") {
    function(arguments...);
  }
  return CUDA_ERROR_NOT_SUPPORTED;
}

absl::StatusOr<const Api*> SpiedApi() {
  static const Api api = {
#define HEDDLE_WATCH(name)                                       \
  [](auto... arguments) {                                        \
    return Watch("cu" #name, SimulatedApi().name, arguments...); \
  },
      HEDDLE_CUDA_FUNCTIONS(HEDDLE_WATCH)
#undef HEDDLE_WATCH
  };
  return &api;
}

// A target with no history.
std::string NewTarget() {
  static int count = 0;
  return Platform::Register(absl::StrCat("spied", count++), SpiedApi).name();
}

Artifact For(const std::string& target, Artifact artifact) {
  artifact.set_target(target);
  return artifact;
}

TEST(DriverTest, ASecondCallOnlyLaunches) {
  const std::string target = NewTarget();
  const auto queue = UseStream(nullptr, target).value();
  const auto mirror =
      queue->Load(For(target, ArtifactOf("mirror", "staged", "cuda-sim")))
          .value();
  const plan::DeviceTensor a = Upload(*queue, {1, 2, 3});
  const plan::DeviceTensor b = Upload(*queue, {0, 0, 0});
  spy().calls.clear();
  ASSERT_TRUE((*mirror)(a, b).ok());
  EXPECT_EQ(spy().calls["cuMemAlloc"], 1);

  spy().calls.clear();
  ASSERT_TRUE((*mirror)(b, a).ok());
  EXPECT_EQ(spy().calls,
            (std::map<std::string, int>{{"cuCtxPopCurrent", 4},
                                        {"cuCtxPushCurrent", 4},
                                        {"cuLaunchKernel", 2},
                                        {"cuPointerGetAttributes", 2}}));
  EXPECT_EQ(Download(a), (Floats{3, 4, 5}));
  queue->ReleaseMemory();
  EXPECT_EQ(spy().calls["cuMemFree"], 1);
}

TEST(DriverTest, QueuesOfOneGpuShareTheLatestModules) {
  const std::string target = NewTarget();
  Artifact artifact = For(target, ArtifactOf("twice", "wide", "cuda-sim"));
  spy().calls.clear();
  ASSERT_TRUE(LoadArtifact(artifact).ok());
  ASSERT_TRUE(UseStream(nullptr, target).value()->Load(artifact).ok());
  EXPECT_EQ(spy().calls["cuModuleLoadDataEx"], 1);
  EXPECT_EQ(spy().calls["cuDevicePrimaryCtxRetain"], 1);

  const size_t comment = artifact.code().find("Generated");
  ASSERT_NE(comment, std::string::npos);
  for (int i = 0; i < 64; ++i) {
    artifact.mutable_code()->replace(comment, 3, absl::StrCat(100 + i));
    ASSERT_TRUE(LoadArtifact(artifact).ok());
  }
  EXPECT_EQ(spy().calls["cuModuleUnload"], 1);
}

TEST(DriverTest, NamesEveryCallThatFails) {
  const Artifact artifact = ArtifactOf("mirror", "shared96", "cuda-sim");
  const auto work = [&]() -> absl::Status {
    const std::string target = NewTarget();
    HEDDLE_ASSIGN_OR_RETURN(const auto queue, UseStream(nullptr, target));
    HEDDLE_ASSIGN_OR_RETURN(const auto mirror,
                            queue->Load(For(target, artifact)));
    HEDDLE_ASSIGN_OR_RETURN(const auto on_gpu, queue->NewTensor(kF32, {{2}}));
    Floats values = {1, 2};
    int64_t two = 2;
    const DLTensor host = {values.data(), {kDLCPU, 0}, 1, kF32, &two};
    absl::Status status = (*mirror)(host, on_gpu);
    status.Update((*mirror)(on_gpu, host));
    // The spy has kept the runtime from waiting, so nothing else has.
    const int left = std::exchange(spy().calls_to_failure, -1);
    status.Update(queue->driver().Wait());
    spy().calls_to_failure = left;
    return status;
  };
  std::set<std::string> failed;
  for (int n = 0;; ++n) {
    spy() = {.calls_to_failure = n};
    testing::internal::CaptureStderr();
    const absl::Status status = work();
    const std::string warnings = testing::internal::GetCapturedStderr();
    if (spy().failed.empty()) {
      EXPECT_EQ(absl::StrCat(status.message(), warnings), "");
      break;
    }
    EXPECT_TRUE(absl::StrContains(
        absl::StrCat(status.message(), warnings),
        spy().failed + " failed with CUDA_ERROR_NOT_SUPPORTED (801)"))
        << spy().failed << ", call " << n << ": " << status;
    failed.insert(spy().failed);
  }
  spy() = {};
  // All but the two for errors, the version, unloading, and tensor maps.
  EXPECT_EQ(failed.size(), sizeof(Api) / sizeof(void*) - 5);
}

TEST(DriverTest, KeepsGpusApart) {
  const auto first = DefaultQueue("cuda-sim:0").value();
  const auto second = DefaultQueue("cuda-sim:1").value();
  const auto twice =
      first->Load(ArtifactOf("twice", "wide", "cuda-sim")).value();
  EXPECT_TRUE(Says((*twice)(Upload(*second, {1}), Upload(*first, {1})),
                   "`a` is on GPU 1, but the kernel runs on GPU 0"));

  const Api& api = SimulatedApi();
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  ASSERT_EQ(api.DevicePrimaryCtxRetain(&context, 1), CUDA_SUCCESS);
  ASSERT_EQ(api.CtxPushCurrent(context), CUDA_SUCCESS);
  ASSERT_EQ(api.StreamCreate(&stream, 0), CUDA_SUCCESS);
  EXPECT_TRUE(Says(UseStream(stream, "cuda-sim").status(),
                   "not of the primary context of GPU 0"));
  EXPECT_TRUE(UseStream(stream, "cuda-sim:1").ok());
  CUcontext popped = nullptr;
  ASSERT_EQ(api.CtxPopCurrent(&popped), CUDA_SUCCESS);
  EXPECT_EQ(popped, context);
  EXPECT_EQ(api.CtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(TensorMapTest, DeclinesWhatNoDescriptorCanStandFor) {
  const Api& api = SimulatedApi();
  const auto queue = DefaultQueue("cuda-sim:sm_90a").value();
  CUcontext context = nullptr;
  ASSERT_EQ(api.DevicePrimaryCtxRetain(&context, 5), CUDA_SUCCESS);
  ASSERT_EQ(api.CtxPushCurrent(context), CUDA_SUCCESS);
  TensorMap map = {.pointer = 0,
                   .extents = {1, 2},
                   .strides = {3},
                   .element_bytes = 2,
                   .box = {64, 8},
                   .swizzle_bytes = 128};
  int capability = 90;
  const auto encode = [&](int64_t address, int64_t columns, int64_t rows,
                          int64_t stride) {
    CUtensorMap encoded;
    return Encode(api, capability, map,
                  std::bit_cast<std::array<uint64_t, 4>>(
                      std::array{address, columns, rows, stride}),
                  encoded);
  };
  EXPECT_TRUE(encode(4096, 100, 3, 104).value());
  EXPECT_TRUE(encode(4096, 104, 3, 104).value());
  EXPECT_FALSE(encode(4098, 100, 3, 104).value());
  EXPECT_FALSE(encode(0, 100, 3, 104).value());
  EXPECT_FALSE(encode(4096, 0, 3, 104).value());
  EXPECT_FALSE(encode(4096, 100, int64_t{1} << 31, 104).value());
  for (const int64_t stride : {100L, 96L, 0L, -104L, 1L << 39}) {
    EXPECT_FALSE(encode(4096, 100, 3, stride).value()) << stride;
  }
  // Blackwell's drivers get small tensors with gaps wrong.
  capability = 100;
  EXPECT_FALSE(encode(4096, 100, 630, 104).value());
  EXPECT_TRUE(encode(4096, 100, 631, 104).value());
  EXPECT_TRUE(encode(4096, 104, 3, 104).value());
  capability = 90;
  map.box[0] = 128;  // Wider than the swizzle: a fault of the compiler's.
  EXPECT_TRUE(Says(encode(4096, 100, 3, 104).status(),
                   "cuTensorMapEncodeTiled failed with"));
  EXPECT_EQ(api.CtxPopCurrent(&context), CUDA_SUCCESS);
}

}  // namespace
}  // namespace heddle::cuda::test
