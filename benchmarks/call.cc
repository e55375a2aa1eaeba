// What it costs to call a compiled library, with all its checks.

#include <cstdint>
#include <span>

#include "benchmark/benchmark.h"
#include "benchmarks/tiny_add.h"
#include "benchmarks/tiny_scale.h"

namespace {

DLTensor View(float* data, std::span<int64_t> shape, int64_t* strides) {
  return {.data = data,
          .device = {kDLCPU, 0},
          .ndim = static_cast<int32_t>(shape.size()),
          .dtype = {kDLFloat, 32, 1},
          .shape = shape.data(),
          .strides = strides};
}

template <typename Call>
void Time(benchmark::State& state, const Call& call) {
  for ([[maybe_unused]] auto _ : state) {
    if (call() != HEDDLE_OK) {
      state.SkipWithError(heddle_last_error());
      break;
    }
  }
}

// With a stride other than 1, all three go through packed copies.
void ThreeVectors(benchmark::State& state) {
  float data[3][8] = {};
  int64_t shape[] = {4};
  int64_t stride = state.range(0);
  DLTensor x = View(data[0], shape, &stride);
  DLTensor y = View(data[1], shape, &stride);
  DLTensor z = View(data[2], shape, &stride);
  Time(state, [&] { return tiny_add(&x, &y, &z); });
}

void TwoOfRankThree(benchmark::State& state) {
  float data[2][8] = {};
  int64_t shape[] = {2, 2, 2};
  DLTensor x = View(data[0], shape, nullptr);
  DLTensor y = View(data[1], shape, nullptr);
  Time(state, [&] { return tiny_scale(&x, 2, &y); });
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): only out of memory.
BENCHMARK(ThreeVectors)->ArgName("stride")->Arg(1)->Arg(2);
BENCHMARK(TwoOfRankThree);
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
