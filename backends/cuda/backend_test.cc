// The compiler's side: architectures, artifacts, NVRTC, and the counts.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/backends/cuda/code.h"
#include "heddle/backends/cuda/device.h"
#include "heddle/backends/cuda/hardware.h"
#include "heddle/backends/cuda/nvrtc.h"
#include "heddle/backends/cuda/test_kernels.h"
#include "heddle/runtime/meter.h"
#include "heddle/runtime/plan/serial.h"
#include "heddle/runtime/signature.h"

namespace heddle::cuda::test {
namespace {

plan::Plan PlanOf(const Artifact& artifact) {
  return plan::Parse(artifact.code(), Signature::Of(artifact)).value();
}

Artifact With(const Code& code, Artifact artifact) {
  plan::Plan plan = PlanOf(artifact);
  plan.code = code.Serialize();
  artifact.set_code(plan::Serialize(plan).value());
  return artifact;
}

absl::StatusOr<Floats> Double(const Artifact& artifact) {
  HEDDLE_ASSIGN_OR_RETURN(const auto twice, LoadArtifact(artifact));
  plan::Queue& queue = *plan::QueueOf(*twice);
  const plan::DeviceTensor b = Upload(queue, {0, 0});
  HEDDLE_RETURN_IF_ERROR((*twice)(Upload(queue, {1, 2}), b));
  return Download(b);
}

// `cuda` has the simulator for its driver, as a library with NVIDIA's symbols.
TEST(BackendTest, OpensTheDriverAndFallsBackFromCubinToPtx) {
  const Artifact artifact = ArtifactOf("twice", "wide", "cuda:2");
  EXPECT_EQ(artifact.requirements(0), "sm_87");
  EXPECT_EQ(Double(artifact).value(), (Floats{2, 4}));
}

TEST(BackendDeathTest, CompilesButDoesNotRunWithoutADriver) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        setenv("HEDDLE_CUDA_LIBRARY", "/nonexistent/libcuda.so", 1);
        const absl::Status status =
            LoadArtifact(ArtifactOf("twice", "wide", "cuda")).status();
        std::cerr << status;
        std::_Exit(absl::IsUnavailable(status) ? 0 : 1);
      },
      testing::ExitedWithCode(0), "cannot load the CUDA driver: /nonexistent");
}

TEST(BackendTest, ShipsACubinAndThePtxThatTheSimulatorRuns) {
  for (const std::string name : {"sm_80", "sm_90a", "sm_100a"}) {
    const Code real =
        Code::Of(PlanOf(ArtifactOf("turn", "tiled", "cuda:" + name))).value();
    const Code simulated =
        Code::Of(PlanOf(ArtifactOf("turn", "tiled", "cuda-sim:" + name)))
            .value();
    EXPECT_TRUE(real.cubin.starts_with("\177ELF"));
    EXPECT_TRUE(absl::StrContains(real.ptx, ".target " + name + "\n"));
    EXPECT_EQ(real.ptx, simulated.ptx);
  }
}

TEST(BackendTest, HoldsCodeToItsArchitecture) {
  EXPECT_EQ(ArtifactOf("mirror", "shared96", "cuda-sim").requirements(0),
            "sm_80");
  EXPECT_EQ(ArtifactOf("mirror", "shared200", "cuda-sim").requirements(0),
            "sm_90");
  EXPECT_TRUE(Says(Lowered("mirror", "shared200", "cuda:sm_86").status(),
                   "the device has 101376"));
  const auto later = DefaultQueue("cuda-sim:sm_120").value();
  EXPECT_TRUE(later->Load(ArtifactOf("twice", "wide", "cuda-sim:sm_90")).ok());
  EXPECT_TRUE(
      Says(later->Load(ArtifactOf("twice", "wide", "cuda-sim:sm_90a")).status(),
           "compiled for sm_90a, and does not run on"));
  EXPECT_TRUE(
      Says(later->Load(ArtifactOf("mirror", "shared200", "cuda-sim")).status(),
           "204800 bytes of shared memory"));
  EXPECT_TRUE(Says(CreateBackend("cuda:sm_75").status(), "unknown target"));
  EXPECT_TRUE(Says(CreateBackend("cuda:sm_99")
                       .value()
                       ->Compile(Lowered("twice", "wide", "cuda:sm_99").value())
                       .status(),
                   "cannot compile for sm_99"));
}

TEST(ChooseTest, TakesTheFirstGpuThatWillDo) {
  const std::vector<Gpu> gpus = {
      {0, 0, "old", 75}, {1, 1, "a", 86}, {2, 2, "h", 90}};
  const auto choice = [&](const char* variant) {
    const auto gpu = Choose(Variant::Parse(variant).value(), gpus);
    return gpu.ok() ? (*gpu)->name : std::string(gpu.status().message());
  };
  EXPECT_EQ(choice(""), "a");
  EXPECT_EQ(choice("sm_89"), "h");
  EXPECT_EQ(choice("2"), "h");
  EXPECT_EQ(choice("0"), "error: code for sm_80 does not run on `old` (sm_75)");
  EXPECT_EQ(choice("3"),
            "error: there is no GPU 3; the driver has 3, counted from 0");
  EXPECT_FALSE(Variant::Parse("-1").has_value());
}

TEST(BackendTest, RefusesDamagedCode) {
  const Artifact artifact = ArtifactOf("twice", "wide", "cuda-sim");
  const Code good = Code::Of(PlanOf(artifact)).value();
  Code code = good;
  code.maps.emplace_back();
  EXPECT_TRUE(Says(Double(With(code, artifact)).status(), "not CUDA code"));
  code = good;
  code.maps[0] = {
      {.pointer = 99, .extents = {0}, .element_bytes = 4, .box = {4}}};
  EXPECT_TRUE(Says(Double(With(code, artifact)).status(), "does not suit"));
  code = good;
  code.ptx.replace(code.ptx.rfind("ret;"), 3, "frobnicate");
  const absl::Status status = Double(With(code, artifact)).status();
  EXPECT_TRUE(Says(status, "CUDA_ERROR_INVALID_PTX (218)"));
  EXPECT_TRUE(Says(status, "frobnicate"));
}

TEST(BackendTest, AKernelsFaultIsOursAndSaysWhere) {
  const Artifact artifact = ArtifactOf("twice", "wide", "cuda-sim");
  Code code = Code::Of(PlanOf(artifact)).value();
  code.ptx.insert(code.ptx.find(']', code.ptx.find("st.global")), "+4096");
  const absl::Status status = Double(With(code, artifact)).status();
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_TRUE(Says(status, "CUDA_ERROR_ILLEGAL_ADDRESS (700)"));
  EXPECT_TRUE(Says(status, PlanOf(artifact).kernels[0].symbol));
  EXPECT_EQ(Double(artifact).value(), (Floats{2, 4}));
}

TEST(MeterTest, CountsTransactionsAndFindsConflicts) {
  std::vector<Waste> wastes;
  const auto count = [&](const char* schedule) {
    const auto turn =
        LoadArtifact(ArtifactOf("turn", schedule, "cuda-sim")).value();
    const Tensor a = Tensor::Create(kF32, {{64, 64}}).value();
    const Tensor b = Tensor::Create(kF32, {{64, 64}}).value();
    const Reading reading =
        FindMeter("cuda-sim")([&] { return (*turn)(a, b); }).value();
    wastes = reading.wastes;
    std::map<std::string, int64_t> counts;
    for (const auto& [name, value] : reading.totals) {
      counts[name] = value;
    }
    return counts;
  };
  // 128 warps each move 128 bytes: 4 sectors if they lie in a row, and else 32.
  std::map<std::string, int64_t> counts = count("direct");
  EXPECT_EQ(counts["load_transactions"], 128 * 32);
  EXPECT_EQ(counts["store_transactions"], 128 * 4);
  EXPECT_EQ(counts["uncoalesced_transactions"], 128 * 28);
  ASSERT_EQ(wastes.size(), 1);
  EXPECT_TRUE(wastes[0].instruction.starts_with("ld.global"));

  // A column of the tile is all in one bank.
  counts = count("tiled");
  EXPECT_EQ(counts["global_transactions"], 2 * 128 * 4);
  EXPECT_EQ(counts["bank_conflicts"], 128 * 31);
  ASSERT_EQ(wastes.size(), 1);
  EXPECT_TRUE(wastes[0].instruction.starts_with("ld.shared"));
  EXPECT_EQ(FindMeter("cuda"), nullptr);
}

TEST(NvrtcTest, ReportsSpillsAndFaults) {
  const std::string source = R"(extern "C" __global__ void f(volatile int* p) {
    int kept[64];
    #pragma unroll
    for (int i = 0; i < 64; ++i) kept[i] = p[i];
    #pragma unroll
    for (int i = 0; i < 64; ++i) p[i] = kept[63 - i];
  })";
  const Usage free =
      CompileSource(source, {.wants_cubin = true}).value().usage.at(0);
  EXPECT_EQ(free.kernel, "f");
  EXPECT_GT(free.registers, 64);
  EXPECT_EQ(free.spill_store_bytes, 0);
  const Usage tight = CompileSource(source, {.wants_cubin = true,
                                             .more = {"--maxrregcount=32"}})
                          .value()
                          .usage.at(0);
  EXPECT_LE(tight.registers, 32);
  EXPECT_GE(tight.spill_store_bytes, 32 * 4);
  EXPECT_GE(tight.spill_load_bytes, 32 * 4);
  EXPECT_TRUE(Says(CompileSource("void f() { no_such_thing; }", {}).status(),
                   "no_such_thing"));
}

TEST(NvrtcTest, TooManyArgumentsAreTheUsersFault) {
  const absl::Status status =
      CompileSource("struct S { char c[40000]; }; __global__ void f(S s) {}",
                    {})
          .status();
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_TRUE(Says(status, "arguments take 40000 bytes"));
}

TEST(NvrtcDeathTest, AnotherProcessReadsTheCache) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const std::string folder = testing::TempDir() + "/new/cache";
  const auto compile = [] {
    return CompileSource("__global__ void cached() {}", {}).value().ptx;
  };
  setenv("HEDDLE_CUDA_CACHE", folder.c_str(), 1);
  EXPECT_EXIT(std::_Exit(compile().empty()), testing::ExitedWithCode(0), "");
  const std::filesystem::path file =
      *std::filesystem::directory_iterator(folder);
  const auto long_ago =
      std::filesystem::file_time_type::clock::now() - std::chrono::hours(24);
  std::filesystem::last_write_time(file, long_ago);
  const auto stamp = std::filesystem::last_write_time(file);
  EXPECT_TRUE(absl::StrContains(compile(), "cached"));
  unsetenv("HEDDLE_CUDA_CACHE");
  EXPECT_EQ(std::filesystem::last_write_time(file), stamp);
}

}  // namespace
}  // namespace heddle::cuda::test
