// What the tests of this backend share.

#ifndef HEDDLE_BACKENDS_CUDA_TEST_KERNELS_H_
#define HEDDLE_BACKENDS_CUDA_TEST_KERNELS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "heddle/backends/backend.h"
#include "heddle/heddle.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/plan/queue.h"

namespace heddle::cuda::test {

using Floats = std::vector<float>;

inline constexpr DLDataType kF32 = {kDLFloat, 32, 1};

inline constexpr char kKernels[] = R"(
kernel twice(a: f32[N]) -> (b: f32[N]) { b[i] = 2 * a[i] }
schedule wide for twice { b.gpu_tile(i, io, ii, 128) }

kernel mirror(a: f32[N]) -> (b: f32[N]) {
  func more[i] = a[i] + 1
  b[i] = more[N - 1 - i]
}
schedule staged for mirror {
  b.gpu_tile(i, io, ii, 128)
  more.compute_root().gpu_tile(i, io, ii, 128)
}
schedule shared96 for mirror {
  b.split(i, io, ii, 24576).split(ii, pass, ii, 256).bind(io, block.x).bind(ii, thread.x)
  more.compute_at(b, io).store_in(shared).cooperate()
}
schedule shared200 for mirror {
  b.split(i, io, ii, 51200).split(ii, pass, ii, 256).bind(io, block.x).bind(ii, thread.x)
  more.compute_at(b, io).store_in(shared).cooperate()
}

kernel turn(a: f32[64, 64]) -> (b: f32[64, 64]) { b[i, j] = a[j, i] }
schedule direct for turn { b.gpu_tile(i, j, io, jo, ii, ji, 32, 32) }
schedule tiled for turn {
  b.gpu_tile(i, j, io, jo, ii, ji, 32, 32)
  tile = a.in(b)
  tile.compute_at(b, jo).store_in(shared).cooperate()
}
)";

inline testing::AssertionResult Says(const absl::Status& status,
                                     const std::string& text) {
  return testing::AssertionResult(absl::StrContains(status.message(), text))
         << status;
}

inline absl::StatusOr<Function> Lowered(const std::string& name,
                                        const std::string& schedule,
                                        const std::string& target) {
  const Module module = Parse({"k.hd", kKernels}).value();
  const Kernel& kernel = *FindKernel(module, name).value();
  HEDDLE_ASSIGN_OR_RETURN(
      const Function loops,
      LowerToLoops(kernel, FindSchedule(module, kernel, schedule).value(),
                   {.target = target}));
  return LowerForTarget(loops, {.target = target});
}

inline Artifact ArtifactOf(const std::string& name, const std::string& schedule,
                           const std::string& target) {
  return CreateBackend(target)
      .value()
      ->Compile(Lowered(name, schedule, target).value())
      .value();
}

inline plan::DeviceTensor Upload(plan::Queue& queue, const Floats& values) {
  const plan::DeviceTensor tensor =
      queue.NewTensor(kF32, {{std::ssize(values)}}).value();
  EXPECT_EQ(tensor.CopyFrom(std::as_bytes(std::span(values))).message(), "");
  return tensor;
}

inline Floats Download(const plan::DeviceTensor& tensor) {
  Floats values(tensor.get()->shape[0]);
  EXPECT_EQ(tensor.CopyTo(std::as_writable_bytes(std::span(values))).message(),
            "");
  return values;
}

}  // namespace heddle::cuda::test

#endif  // HEDDLE_BACKENDS_CUDA_TEST_KERNELS_H_
