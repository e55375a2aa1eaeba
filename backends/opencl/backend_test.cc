// What is particular to this backend. The conformance suite has the rest.

#include "heddle/backends/opencl/backend.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/commands.h"
#include "heddle/backends/opencl/device.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/backends/opencl/kernel_limits.h"
#include "heddle/backends/opencl/programs.h"
#include "heddle/heddle.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/runtime/plan/binary_cache.h"

namespace heddle::opencl {
namespace {

using Floats = std::vector<float>;

constexpr DLDataType kF32 = {kDLFloat, 32, 1};

constexpr char kKernels[] = R"(
kernel twice(a: f32[N]) -> (b: f32[N]) { b[i] = 2 * a[i] }
schedule wide for twice { b.gpu_tile(i, io, ii, 128) }
schedule huge for twice { b.gpu_tile(i, io, ii, 65536) }
schedule tall for twice { b.split(i, io, ii, 2).bind(io, block.x).bind(ii, thread.y) }
kernel precise(a: f64[N]) -> (b: f64[N]) { b[i] = 2 * a[i] }
)";

testing::AssertionResult Says(const absl::Status& status,
                              const std::string& text) {
  return testing::AssertionResult(absl::StrContains(status.message(), text))
         << status;
}

// No device's limits are checked yet.
Function Lowered(const std::string& name, const std::string& schedule) {
  const CompileOptions options = {.target = "opencl:generic",
                                  .passes = FindPasses({"standard"}).value()};
  const Module module = Parse({"k.hd", kKernels}).value();
  const Kernel& kernel = *FindKernel(module, name).value();
  return ApplyPasses(LowerToLoops(
                         kernel, FindSchedule(module, kernel, schedule).value(),
                         options)
                         .value(),
                     options)
      .value();
}

Artifact Twice(const std::string& target = "opencl") {
  return CreateBackend(target)
      .value()
      ->Compile(Lowered("twice", "wide"))
      .value();
}

DeviceInfo SmallDevice() {
  return {.name = "small",
          .threads = 64,
          .threads_along = {64, 64, 64},
          .shared_bytes = 1024};
}

// One of OpenCL's functions that Heddle does not use.
template <typename Function>
Function* FindUnused(const char* name) {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(cl().Finish), &library);
  return reinterpret_cast<Function*>(
      dlsym(dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD), name));
}

// A context and a queue, as a caller would have.
class OpenClTest : public testing::Test {
 protected:
  Owned<cl_mem> Buffer(Floats values, cl_mem_flags flags = 0) {
    return HEDDLE_CL_CREATE(CreateBuffer, context.get(),
                            flags | CL_MEM_COPY_HOST_PTR, 4 * values.size(),
                            values.data())
        .value();
  }

  DLTensor Pair(const Owned<cl_mem>& buffer, uint64_t byte_offset = 0) {
    return {buffer.get(), {kDLOpenCL, 0}, 1, kF32, &two, nullptr, byte_offset};
  }

  const DeviceInfo& device = *Choose("").value();
  Owned<cl_context> context =
      HEDDLE_CL_CREATE(CreateContext, nullptr, 1, &device.id, nullptr, nullptr)
          .value();
  Owned<cl_command_queue> queue =
      HEDDLE_CL_CREATE(CreateCommandQueue, context.get(), device.id, 0).value();
  int64_t two = 2;
};

TEST(OpenClDeathTest, CompilesButDoesNotRunWithoutOpenCl) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        setenv("HEDDLE_OPENCL_LIBRARY", "/nonexistent/libOpenCL.so", 1);
        const absl::Status status = LoadArtifact(Twice()).status();
        std::cerr << status;
        std::_Exit(absl::IsUnavailable(status) ? 0 : 1);
      },
      testing::ExitedWithCode(0), "cannot load OpenCL: /nonexistent");
}

TEST(ChooseTest, TakesAKindANumberOrAName) {
  const std::vector<DeviceInfo> devices = {
      {.number = "0.0", .name = "Core", .type = CL_DEVICE_TYPE_CPU},
      {.number = "1.0",
       .name = "Old 200",
       .type = CL_DEVICE_TYPE_GPU,
       .defect = "has no compiler"},
      {.number = "1.1", .name = "New 300", .type = CL_DEVICE_TYPE_GPU},
      {.number = "10.0", .platform_name = "Acme", .type = CL_DEVICE_TYPE_GPU}};
  const auto choice = [&](const char* variant) {
    const auto device = Choose(variant, devices);
    return device.ok() ? (*device)->number
                       : std::string(device.status().message());
  };
  EXPECT_EQ(choice(""), "1.1");
  EXPECT_EQ(choice("cpu"), "0.0");
  EXPECT_EQ(choice("10"), "10.0");
  EXPECT_EQ(choice("300"), "1.1");
  EXPECT_EQ(choice("acme"), "10.0");
  EXPECT_EQ(choice("1.0"),
            "error: the OpenCL device `Old 200` has no compiler");
  EXPECT_TRUE(absl::IsUnavailable(Choose("accelerator", devices).status()));
  EXPECT_TRUE(Says(CreateBackend("opencl:gpuu").status(), "`opencl:gpu`?"));
}

TEST(BackendTest, HoldsAKernelToItsDevice) {
  const DeviceInfo small = SmallDevice();
  const auto backend = MakeBackend("", [&] { return &small; });
  EXPECT_TRUE(backend->Check(Lowered("twice", "naive")).ok());
  EXPECT_TRUE(Says(backend->Check(Lowered("twice", "wide")), "64"));
  EXPECT_FALSE(backend->capabilities().has_f64);
  EXPECT_TRUE(Says(backend->Check(Lowered("precise", "naive")),
                   "`precise` needs `f64`, the OpenCL extension cl_khr_fp64, "
                   "which the device `small` lacks"));
  EXPECT_TRUE(
      Says(backend->CompileLibrary(Lowered("twice", "naive"), "f").status(),
           "--emit artifact"));
}

TEST_F(OpenClTest, TurnsABlockThatIsOneThreadWide) {
  const auto backend = CreateBackend("opencl").value();
  const Function tall = Lowered("twice", "tall");
  EXPECT_TRUE(absl::StrContains(backend->Show(tall, Listing::kCode).value(),
                                "reqd_work_group_size(2, 1, 1)"));
  Floats values = {1, 2, 3, 0, 0, 0};
  int64_t three = 3;
  const DLTensor a = {&values[0], {kDLCPU, 0}, 1, kF32, &three};
  const DLTensor b = {&values[3], {kDLCPU, 0}, 1, kF32, &three};
  ASSERT_TRUE((*backend->Build(tall).value())(a, b).ok());
  EXPECT_EQ(values, (Floats{1, 2, 3, 2, 4, 6}));
}

TEST_F(OpenClTest, RefusesAnArtifactForAnotherDevice) {
  DeviceInfo large = SmallDevice();
  large.threads = large.threads_along[0] = 65536;
  EXPECT_TRUE(Says(MakeBackend("", [&] { return &large; })
                       ->Build(Lowered("twice", "huge"))
                       .status(),
                   "has 65536 x 1 x 1 threads, but the OpenCL device"));
  Artifact artifact = Twice();
  artifact.add_requirements("cl_acme_magic");
  EXPECT_TRUE(Says(LoadArtifact(artifact).status(), "cl_acme_magic"));
}

TEST_F(OpenClTest, KeepsTensorsOnTheDeviceBetweenCalls) {
  const auto twice =
      LoadSerializedArtifact(SerializeArtifact(Twice("opencl:generic")).value())
          .value();
  const std::shared_ptr<plan::Queue> shared = plan::QueueOf(*twice);
  EXPECT_EQ(shared, DefaultQueue(device.number).value());
  const plan::DeviceTensor a = shared->NewTensor(kF32, {{2}}).value();
  const plan::DeviceTensor b = shared->NewTensor(kF32, {{2}}).value();
  Floats values = {1, 2};
  const DLTensor host = {values.data(), {kDLCPU, 0}, 1, kF32, &two};
  ASSERT_TRUE((*twice)(host, a).ok());
  ASSERT_TRUE((*twice)(a, b).ok());
  ASSERT_TRUE(b.CopyTo(std::as_writable_bytes(std::span(values))).ok());
  EXPECT_EQ(values, (Floats{4, 8}));
  EXPECT_TRUE(Says((*twice)(Pair(Buffer({1, 2})), b),
                   "`a` is in another OpenCL context"));
  EXPECT_TRUE(Says(shared->NewTensor(kF32, {{int64_t{1} << 45}}).status(),
                   "not enough memory"));
}

TEST_F(OpenClTest, RunsOnTheCallersQueueAndBuffers) {
  const auto twice = UseQueue(queue.get()).value()->Load(Twice()).value();
  const Owned<cl_mem> buffer = Buffer(Floats(5));
  Floats values = {1, 2, 3, 4, 5};
  ASSERT_TRUE(HEDDLE_CL(EnqueueWriteBuffer, queue.get(), buffer.get(), CL_FALSE,
                        0, 20, values.data(), 0, nullptr, nullptr)
                  .ok());
  ASSERT_EQ((*twice)(Pair(buffer, 4), Pair(buffer, 12)).message(), "");
  ASSERT_TRUE(HEDDLE_CL(EnqueueReadBuffer, queue.get(), buffer.get(), CL_TRUE,
                        0, 20, values.data(), 0, nullptr, nullptr)
                  .ok());
  EXPECT_EQ(values, (Floats{1, 2, 3, 4, 6}));

  queue.reset();  // The executable has retained it.
  EXPECT_TRUE((*twice)(Pair(buffer), Pair(buffer, 8)).ok());
  EXPECT_TRUE(Says((*twice)(Pair(buffer), Pair(buffer, 4)), "overlaps `a`"));
  EXPECT_TRUE(Says((*twice)(Pair(buffer), Pair(buffer, 16)), "has only 20"));
  EXPECT_TRUE(
      Says((*twice)(Pair(buffer), Pair(Buffer({0, 0}, CL_MEM_READ_ONLY))),
           "`b` is written, but its buffer is CL_MEM_READ_ONLY"));
}

TEST_F(OpenClTest, RefusesAQueueThatIsNoneOrOutOfOrder) {
  EXPECT_TRUE(
      Says(UseQueue(nullptr).status(), "CL_INVALID_COMMAND_QUEUE (-36)"));
  queue = HEDDLE_CL_CREATE(CreateCommandQueue, context.get(), device.id,
                           CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
              .value();
  EXPECT_TRUE(Says(UseQueue(queue.get()).status(), "must be in order"));
}

TEST_F(OpenClTest, HoldsAReferenceToTheCallersContext) {
  const auto references = [&] {
    cl_uint count = 0;
    FindUnused<decltype(clGetContextInfo)>("clGetContextInfo")(
        context.get(), CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count,
        nullptr);
    return count;
  };
  const cl_uint before = references();
  std::shared_ptr<plan::Queue> used = UseQueue(queue.get()).value();
  EXPECT_EQ(references(), before + 1);
  used.reset();
  EXPECT_EQ(references(), before);
}

TEST_F(OpenClTest, TellsOnlyItsOwnThreadOfAnAbandonedCommand) {
  const auto abandon = [&](cl_command_queue, cl_uint, const cl_event*,
                           cl_event* event) {
    *event = FindUnused<decltype(clCreateUserEvent)>("clCreateUserEvent")(
        context.get(), nullptr);
    return FindUnused<decltype(clSetUserEventStatus)>("clSetUserEventStatus")(
        *event, CL_OUT_OF_RESOURCES);
  };
  Commands commands(std::move(queue));
  ASSERT_TRUE(commands.Add("clEnqueueTask", abandon).ok());
  std::thread([&] { EXPECT_TRUE(commands.Wait().ok()); }).join();
  EXPECT_TRUE(
      Says(commands.Wait(),
           "abandoned a command of clEnqueueTask, with CL_OUT_OF_RESOURCES"));
  EXPECT_TRUE(commands.Wait().ok());
}

TEST_F(OpenClTest, NamesTheLimitsThatAFailedKernelExceeds) {
  const SharedProgram program =
      Programs(context.get(), device).Get("kernel void f() {}").value();
  const Owned<cl_kernel> built =
      HEDDLE_CL_CREATE(CreateKernel, program.get(), "f").value();
  const absl::Status failure = absl::UnknownError("error: no");
  plan::Kernel kernel = {.symbol = "f"};
  EXPECT_EQ(NoteExceededLimits(failure, kernel, built.get(), device), failure);
  kernel.threads = {1024, 1024, 1};
  kernel.parameters.assign(1000, {.is_pointer = true, .bytes = 4});
  const absl::Status noted =
      NoteExceededLimits(failure, kernel, built.get(), device);
  EXPECT_TRUE(Says(noted, "note: `f` has 1048576 threads in a block, but"));
  EXPECT_TRUE(Says(noted, "note: `f` has 16000 bytes of arguments, but"));
}

TEST_F(OpenClTest, ShowsTheBuildLog) {
  const absl::Status status = Programs(context.get(), device)
                                  .Get("kernel void f() { no_such_thing; }")
                                  .status();
  EXPECT_TRUE(Says(status, "CL_BUILD_PROGRAM_FAILURE"));
  EXPECT_TRUE(Says(status, "no_such_thing"));
}

TEST_F(OpenClTest, KeepsProgramsInMemoryAndInAFolder) {
  const std::string source = "kernel void f(global int* p) { *p = 1; }";
  const auto is_from_source = [](const SharedProgram& program) {
    return !GetText("", cl().GetProgramInfo, program.get(), CL_PROGRAM_SOURCE)
                .value_or("")
                .empty();
  };
  setenv("HEDDLE_OPENCL_CACHE", (testing::TempDir() + "/new/cache").c_str(), 1);
  Programs first(context.get(), device);
  Programs second(context.get(), device);
  unsetenv("HEDDLE_OPENCL_CACHE");
  const SharedProgram built = first.Get(source).value();
  EXPECT_TRUE(is_from_source(built));
  EXPECT_EQ(first.Get(source).value(), built);
  const SharedProgram loaded = second.Get(source).value();
  EXPECT_FALSE(is_from_source(loaded));
  EXPECT_TRUE(HEDDLE_CL_CREATE(CreateKernel, loaded.get(), "f").ok());
}

TEST(BinaryCacheTest, ADamagedFileIsAMiss) {
  const std::string folder = testing::TempDir() + "/damaged";
  ASSERT_TRUE(plan::KeepBinary(folder, "123456789", "binary").ok());
  EXPECT_EQ(plan::FindBinary(folder, "123456789"), "binary");
  EXPECT_EQ(plan::FindBinary(folder, "other"), "");
  // CRC-32C's check value.
  std::ofstream(folder + "/e3069283-9.bin", std::ios::app) << "!";
  EXPECT_EQ(plan::FindBinary(folder, "123456789"), "");
  EXPECT_FALSE(plan::KeepBinary("/dev/null/cache", "key", "binary").ok());
}

TEST_F(OpenClTest, AForkedChildIsRefusedAndDoesNotHang) {
  const pid_t child = fork();
  if (child == 0) {
    std::_Exit(Says(ProbeTarget("opencl"), "forked") ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace heddle::opencl
