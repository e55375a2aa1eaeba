// Values and sets of a warp's 32 threads.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_LANES_H_
#define HEDDLE_BACKENDS_CUDA_SIM_LANES_H_

#include <array>
#include <bit>
#include <cstdint>

namespace heddle::cuda::sim {

inline constexpr int kLanes = 32;
inline constexpr uint32_t kAllLanes = ~uint32_t{0};

template <typename T>
using Lanes = std::array<T, kLanes>;

constexpr uint32_t Bit(int lane) { return uint32_t{1} << lane; }
constexpr int First(uint32_t lanes) { return std::countr_zero(lanes); }

// Bit(lane) as a table, for loops that must vectorize without variable shifts.
inline constexpr Lanes<uint32_t> kLaneBits = [] {
  Lanes<uint32_t> bits = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    bits[lane] = Bit(lane);
  }
  return bits;
}();

// for (int lane : Each(lanes))
class Each {
 public:
  explicit Each(uint32_t lanes) : lanes_(lanes) {}

  Each begin() const { return *this; }
  Each end() const { return Each(0); }
  int operator*() const { return First(lanes_); }
  void operator++() { lanes_ &= lanes_ - 1; }
  bool operator==(const Each&) const = default;

 private:
  uint32_t lanes_;
};

// Takes `lanes` from the first, and the rest from the second.
template <typename T>
Lanes<T> Blend(uint32_t lanes, const Lanes<T>& first, const Lanes<T>& second) {
  Lanes<T> values;
  for (int lane = 0; lane < kLanes; ++lane) {
    const T a = first[lane];
    const T b = second[lane];
    values[lane] = (lanes & kLaneBits[lane]) != 0 ? a : b;
  }
  return values;
}

// Those of `lanes` that hold the same value as `lane`.
template <typename T>
uint32_t Peers(const Lanes<T>& values, uint32_t lanes, int lane) {
  uint32_t peers = 0;
  for (int other = 0; other < kLanes; ++other) {
    peers |= values[other] == values[lane] ? kLaneBits[other] : 0;
  }
  return peers & lanes;
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_LANES_H_
