// Emits instructions in which each lane works on its own values.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_LANEWISE_H_
#define HEDDLE_BACKENDS_CUDA_SIM_LANEWISE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/type.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {

// As Decoder::Emit, with a second copy of the code for hosts that have AVX2 and
// FMA, which x86-64 does not promise.
template <typename F>
void EmitHot(Decoder& d, F function) {
#ifdef __x86_64__
  struct Wide final : Action {
    explicit Wide(F function) : function(std::move(function)) {}
    [[gnu::target("avx2,fma"), gnu::flatten]] void Run(
        Warp& warp) const override {
      function(warp);
    }
    F function;
  };
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return d.Add(std::unique_ptr<const Action>(new Wide(std::move(function))));
  }
#endif
  d.Emit(std::move(function));
}

template <typename T>
constexpr Type TypeOf() {
  return {std::is_floating_point_v<T> ? Type::kFloat : Type::kBits,
          sizeof(T) * 8};
}

// For common instructions: takes the operands of `R f(A...)`, and applies it to
// all lanes as vectors. It must be harmless for any values.
template <typename R, typename... A, typename F>
void EmitMap(Decoder& d, F f) {
  const Operand out = d.Output(TypeOf<R>());
  const std::array<Operand, sizeof...(A)> in = {d.Input(TypeOf<A>())...};
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    EmitHot(d, [f, out, in](Warp& w) {
      Lanes<R> results;
      for (int lane = 0; lane < kLanes; ++lane) {
        results[lane] = static_cast<R>(f(w.Get<A>(in[kIndex], lane)...));
      }
      w.Set(out, results);
    });
  }(std::index_sequence_for<A...>());
}

// For all the rest: applies `f` to the bits of each active lane's inputs.
using Values = std::array<uint64_t, 4>;
using LaneFunction = std::function<uint64_t(const Values&)>;
void EmitEach(Decoder& d, Operand out, const std::vector<Operand>& in,
              LaneFunction f);
// Takes the operands. Values of signed types arrive extended.
void EmitEach(Decoder& d, Type out, const std::vector<Type>& in,
              LaneFunction f);

// Calls `f` with an unsigned zero of that many bits: 16, 32 or 64.
template <typename F>
void WithWidth(int bits, F f) {
  if (bits == 16) {
    f(uint16_t{0});
  } else if (bits == 32) {
    f(uint32_t{0});
  } else {
    f(uint64_t{0});
  }
}

// The same with a zero that is signed if the type is.
template <typename F>
void WithInteger(Type type, F f) {
  WithWidth(type.bits, [&]<typename T>(T zero) {
    if (type.is_signed()) {
      f(std::make_signed_t<T>{0});
    } else {
      f(zero);
    }
  });
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_LANEWISE_H_
