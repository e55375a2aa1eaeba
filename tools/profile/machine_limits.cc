#include "heddle/tools/profile/machine_limits.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/backends/backend.h"
#include "heddle/heddle.h"

namespace heddle::profile {
namespace {

// Twelve chains hide the latency of two units, and fit in sixteen registers.
constexpr int kChains = 12;
constexpr int kSteps = 1 << 19;

constexpr char kSource[] = R"(
const LANES = 1
const WIDTH = 1
const STEPS = 1
kernel arithmetic(x: f32[T, WIDTH]) -> (y: f32[T, WIDTH]) {
  func v[t, i] = x[t, i]
  for s in 0..STEPS { again: v[t, i] = v[t, i] * 0.5 + 1 }
  y[t, i] = v[t, i]
}
schedule fast for arithmetic {
  y.parallel(t).vectorize(i)
  v.compute_at(y, t).store_in(register).vectorize(i)
  again.reorder(s, i).vectorize(i)
}
kernel copy(x: f32[N]) -> (y: f32[N]) { y[i] = x[i] }
schedule fast for copy { y.split(i, part, i2, 65536).parallel(part).vectorize(i2, 2 * LANES) }
)";

absl::StatusOr<int> LanesOf(const std::string& target) {
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(target));
  return std::max(backend->capabilities().vector_bytes / 4, 1);
}

// The least seconds of a call, on two arrays of that shape.
absl::StatusOr<double> Time(const std::string& target, const char* name,
                            const std::vector<int64_t>& shape) {
  HEDDLE_ASSIGN_OR_RETURN(const int lanes, LanesOf(target));
  HEDDLE_ASSIGN_OR_RETURN(const Module module,
                          Parse({"limits.hd", kSource},
                                {{{"LANES", std::to_string(lanes)},
                                  {"WIDTH", std::to_string(lanes * kChains)},
                                  {"STEPS", std::to_string(kSteps)}}}));
  HEDDLE_ASSIGN_OR_RETURN(const auto kernel,
                          Compile(module, name, "fast", {.target = target}));
  constexpr DLDataType kF32 = {kDLFloat, 32, 1};
  HEDDLE_ASSIGN_OR_RETURN(const Tensor x, Tensor::Create(kF32, shape));
  HEDDLE_ASSIGN_OR_RETURN(const Tensor y, Tensor::Create(kF32, shape));
  std::ranges::fill(x.as<float>(), 1);  // Untouched pages would all be one.

  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::milliseconds(150);
  auto least = Clock::duration::max();
  for (int runs = 0; runs < 3 || Clock::now() < end; ++runs) {
    const Clock::time_point start = Clock::now();
    HEDDLE_RETURN_IF_ERROR((*kernel)(x, y));
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

}  // namespace

absl::StatusOr<double> PeakOperationsPerSecond(const std::string& target,
                                               int threads) {
  HEDDLE_ASSIGN_OR_RETURN(const int64_t lanes, LanesOf(target));
  const int64_t rows = int64_t{2} * threads;
  HEDDLE_ASSIGN_OR_RETURN(const double seconds,
                          Time(target, "arithmetic", {rows, lanes * kChains}));
  return 2.0 * static_cast<double>(rows * lanes * kChains * kSteps) / seconds;
}

absl::StatusOr<double> CopyBytesPerSecond(const std::string& target,
                                          int64_t bytes) {
  // A larger copy is no slower, and a smaller one would time only the call.
  const int64_t elements =
      std::clamp<int64_t>(bytes, 32 << 10, int64_t{1} << 30) / 8;
  HEDDLE_ASSIGN_OR_RETURN(const double seconds,
                          Time(target, "copy", {elements}));
  return 8.0 * static_cast<double>(elements) / seconds;
}

}  // namespace heddle::profile
