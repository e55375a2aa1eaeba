// Times the layout algebra on layouts of the kind that a GEMM has.

#include "heddle/ir/layout/layout.h"

#include <string>
#include <string_view>

#include "benchmark/benchmark.h"

namespace heddle::layout {
namespace {

constexpr std::string_view kBlocked = "((8,16),(32,5)):((32,1280),(1,256))";
constexpr std::string_view kFragment = "((4,8),(2,2,2)):((32,1),(16,8,128))";
constexpr std::string_view kTensorMemory = "(128,160):(65536,1)";

Layout Parsed(std::string_view text) { return ParseLayout(text).value(); }

template <typename Operation>
void Time(benchmark::State& state, const Operation& operation) {
  if (const absl::Status status = operation().status(); !status.ok()) {
    state.SkipWithError(std::string(status.message()));
  }
  while (state.KeepRunning()) {
    auto result = operation();
    benchmark::DoNotOptimize(result);
  }
}

void Compose(benchmark::State& state, std::string_view outer,
             std::string_view inner) {
  Time(state,
       [a = Parsed(outer), b = Parsed(inner)] { return Composition(a, b); });
}
BENCHMARK_CAPTURE(Compose, tile, kTensorMemory, "(32,16):(1,128)");
BENCHMARK_CAPTURE(Compose, fragment, kBlocked, kFragment);

void InvertLeft(benchmark::State& state, std::string_view text) {
  Time(state, [a = Parsed(text)] { return LeftInverse(a); });
}
BENCHMARK_CAPTURE(InvertLeft, tensor_memory, kTensorMemory);
BENCHMARK_CAPTURE(InvertLeft, fragment, kFragment);

void InvertRight(benchmark::State& state, std::string_view text) {
  Time(state,
       [a = Parsed(text)] { return absl::StatusOr<Layout>(RightInverse(a)); });
}
BENCHMARK_CAPTURE(InvertRight, tensor_memory, kTensorMemory);
BENCHMARK_CAPTURE(InvertRight, fragment, kFragment);

void DivideZipped(benchmark::State& state) {
  Time(state,
       [a = Parsed(kBlocked), tiler = TilerOf(Tuple::Of({{32, 16}})).value()] {
         return ZippedDivide(a, tiler);
       });
}
BENCHMARK(DivideZipped);

void DeriveTensorMemoryCopy(benchmark::State& state) {
  Time(state, [atom = FindCopyAtom("tmem_load.32dp32b1x"),
               data = Parsed(kTensorMemory)] {
    return TiledCopy::ForTensorMemory(*atom, data);
  });
}
BENCHMARK(DeriveTensorMemoryCopy);

}  // namespace
}  // namespace heddle::layout
