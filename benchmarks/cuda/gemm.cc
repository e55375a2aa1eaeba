// Times the GEMM examples beside cuBLAS, in turns, on one stream, and checks
// both sides' answers.
//
//   gemm EXAMPLES_FOLDER [SIZE [TARGET]]
//
// On `cuda-sim` it only checks Heddle's.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/cuda/device.h"
#include "heddle/benchmarks/cuda/cublas.h"
#include "heddle/heddle.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/half.h"

namespace heddle {
namespace {

constexpr int kRounds = 11;
constexpr int kCallsInTurn = 10;
constexpr int kElementsChecked = 1000;

struct Setting {
  std::string examples;
  int size = 4096;
  std::string target = "cuda";
  std::shared_ptr<plan::Queue> queue;
  std::unique_ptr<Cublas> cublas;  // Null on the simulator.
};

using Call = std::function<absl::Status()>;

template <typename T>
absl::StatusOr<plan::DeviceTensor> Upload(const Setting& setting,
                                          const std::vector<T>& values,
                                          const std::vector<int64_t>& shape) {
  constexpr DLDataType kType = {sizeof(T) == 2 ? kDLBfloat : kDLFloat,
                                8 * sizeof(T), 1};
  HEDDLE_ASSIGN_OR_RETURN(plan::DeviceTensor tensor,
                          setting.queue->NewTensor(kType, shape));
  HEDDLE_RETURN_IF_ERROR(tensor.CopyFrom(std::as_bytes(std::span(values))));
  return tensor;
}

absl::StatusOr<std::unique_ptr<Executable>> Build(const Setting& setting,
                                                  const std::string& example,
                                                  const char* schedule_name) {
  const std::string path = setting.examples + "/" + example + ".hd";
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) {
    return absl::NotFoundError("error: cannot read " + path);
  }
  const CompileOptions options = {.target = setting.target};
  HEDDLE_ASSIGN_OR_RETURN(const Module module, Parse({path, text.str()}));
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel, FindKernel(module, ""));
  HEDDLE_ASSIGN_OR_RETURN(const Schedule schedule,
                          FindSchedule(module, *kernel, schedule_name));
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(*kernel, schedule, options));
  HEDDLE_ASSIGN_OR_RETURN(function, LowerForTarget(function, options));
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(setting.target));
  HEDDLE_ASSIGN_OR_RETURN(const Artifact artifact, backend->Compile(function));
  return setting.queue->Load(artifact);
}

// The median seconds of a call of each. `wait` returns when the stream is
// empty.
absl::StatusOr<std::vector<double>> TimeInTurns(const std::vector<Call>& sides,
                                                const Call& wait) {
  std::vector<std::vector<double>> times(sides.size());
  for (size_t turn = 0; turn < kRounds * sides.size(); ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCallsInTurn; ++i) {
      HEDDLE_RETURN_IF_ERROR(sides[turn % sides.size()]());
    }
    HEDDLE_RETURN_IF_ERROR(wait());
    const std::chrono::duration<double> elapsed =
        std::chrono::steady_clock::now() - start;
    times[turn % sides.size()].push_back(elapsed.count() / kCallsInTurn);
  }
  std::vector<double> medians;
  for (std::vector<double>& side : times) {
    std::ranges::sort(side);
    medians.push_back(side[kRounds / 2]);
  }
  return medians;
}

// The bf16 example takes b by rows of terms, and adds a bias and a ReLU, which
// cuBLAS is spared.
template <typename T>
absl::Status Compare(const Setting& setting, const char* schedule) {
  constexpr bool kIsLayer = std::is_same_v<T, BFloat16>;
  const std::string example = kIsLayer ? "gemm_bf16" : "gemm_f32";
  const int64_t n = setting.size;
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  std::vector<T> a(n * n);
  std::vector<T> b(n * n);
  for (std::vector<T>* values : {&a, &b}) {
    std::ranges::generate(*values, [&] {
      return T(std::uniform_real_distribution<float>(-1, 1)(random));
    });
  }
  std::vector<T> c(n * n);
  std::vector<float> zeros(n);
  HEDDLE_ASSIGN_OR_RETURN(const auto left, Upload(setting, a, {n, n}));
  HEDDLE_ASSIGN_OR_RETURN(const auto right, Upload(setting, b, {n, n}));
  HEDDLE_ASSIGN_OR_RETURN(const auto out, Upload(setting, c, {n, n}));
  HEDDLE_ASSIGN_OR_RETURN(const auto bias, Upload(setting, zeros, {n}));
  HEDDLE_ASSIGN_OR_RETURN(const auto kernel, Build(setting, example, schedule));

  std::vector<Call> sides = {[&] {
    return kIsLayer ? (*kernel)(left, right, bias, out)
                    : (*kernel)(left, right, out);
  }};
  if (setting.cublas != nullptr) {
    sides.emplace_back([&] {
      return setting.cublas->Multiply(*left.get(), *right.get(), kIsLayer,
                                      *out.get());
    });
  }
  for (size_t side = 0; side < sides.size(); ++side) {
    std::ranges::fill(c, T(NAN));
    HEDDLE_RETURN_IF_ERROR(out.CopyFrom(std::as_bytes(std::span(c))));
    HEDDLE_RETURN_IF_ERROR(sides[side]());
    HEDDLE_RETURN_IF_ERROR(out.CopyTo(std::as_writable_bytes(std::span(c))));
    for (int sample = 0; sample < kElementsChecked; ++sample) {
      const auto at = static_cast<int64_t>(random() % c.size());
      double sum = 0;
      for (int64_t k = 0; k < n; ++k) {
        sum += double{a[at - at % n + k]} *
               double{b[kIsLayer ? at % n * n + k : k * n + at % n]};
      }
      sum = kIsLayer && side == 0 ? std::max(sum, 0.0) : sum;
      if (!(std::abs(c[at] - sum) <=
            (kIsLayer ? 1e-2 : 1e-3) * (1 + std::abs(sum)))) {
        return absl::InternalError(std::string("error: ") +
                                   (side == 0 ? schedule : "cuBLAS") +
                                   " gives a wrong product in " + example);
      }
    }
  }
  std::printf("%-10s %-6s right", example.c_str(), schedule);
  if (setting.cublas != nullptr) {
    const Call wait = [&] {
      return bias.CopyTo(std::as_writable_bytes(std::span(zeros)));
    };
    HEDDLE_ASSIGN_OR_RETURN(const auto seconds, TimeInTurns(sides, wait));
    const double work = 2e-12 * std::pow(n, 3);
    std::printf("; %6.1f TFLOP/s, %3.0f%% of cuBLAS's %.1f", work / seconds[0],
                100 * seconds[1] / seconds[0], work / seconds[1]);
  }
  std::printf("\n");
  return absl::OkStatus();
}

absl::Status Main(const std::vector<std::string>& words) {
  Setting setting;
  if (words.empty() || words.size() > 3 ||
      (words.size() > 1 && (!absl::SimpleAtoi(words[1], &setting.size) ||
                            setting.size < 1 || setting.size > 32768))) {
    return absl::InvalidArgumentError(
        "usage: gemm EXAMPLES_FOLDER [SIZE [TARGET]], with a size from 1 to "
        "32768");
  }
  setting.examples = words[0];
  setting.target = words.size() > 2 ? words[2] : setting.target;
  HEDDLE_ASSIGN_OR_RETURN(setting.queue,
                          cuda::UseStream(nullptr, setting.target));
  if (!setting.target.starts_with("cuda-sim")) {
    HEDDLE_ASSIGN_OR_RETURN(setting.cublas, Cublas::Open());
  }
  HEDDLE_RETURN_IF_ERROR(Compare<float>(setting, "cuda"));
  HEDDLE_RETURN_IF_ERROR(Compare<BFloat16>(setting, "mma"));
  return Compare<BFloat16>(setting, "wgmma");
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) {
  const absl::Status status = heddle::Main({argv + 1, argv + argc});
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  }
  return status.ok() ? 0 : 1;
}
