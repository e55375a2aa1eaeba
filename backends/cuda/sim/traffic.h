// What one request costs in global sectors or in shared banks.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TRAFFIC_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TRAFFIC_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "heddle/backends/cuda/sim/counters.h"
#include "heddle/backends/cuda/sim/lanes.h"

namespace heddle::cuda::sim {

inline constexpr int kSectorBytes = 32;

// The addresses are multiples of `size`.
inline Traffic TrafficOf(const Lanes<uint64_t>& addresses, uint32_t lanes,
                         int size) {
  int sectors = 1;
  int distinct = 1;
  bool is_sorted = true;
  uint64_t last = addresses[First(lanes)];
  for (const int lane : Each(lanes)) {
    const uint64_t address = addresses[lane];
    sectors += (address ^ last) >= kSectorBytes;
    distinct += address != last;
    is_sorted &= address >= last;
    last = address;
  }
  if (is_sorted) {
    return {1, sectors, (distinct * size + kSectorBytes - 1) / kSectorBytes};
  }
  Lanes<uint64_t> sorted;
  int count = 0;
  for (const int lane : Each(lanes)) {
    sorted[count++] = addresses[lane];
  }
  std::sort(sorted.begin(), sorted.begin() + count);
  return TrafficOf(sorted, kAllLanes >> (kLanes - count), size);
}

// There are 32 banks of 4 bytes. Accesses of 8 bytes go by half warps, and
// those of 16 by quarters. Each such phase takes as many passes as any bank has
// different words to give.
inline int BankConflicts(const Lanes<uint64_t>& addresses, uint32_t lanes,
                         int size) {
  const int unit = std::max(size, 4);
  const int shift = std::countr_zero(static_cast<unsigned>(unit));
  const int width = 128 / unit;  // Lanes in a phase, and units in a row.
  int conflicts = 0;
  for (int first = 0; first < kLanes; first += width) {
    const uint32_t phase = lanes & kAllLanes >> (kLanes - width) << first;
    // Mostly each bank has one word to give, which is quicker to tell.
    Lanes<uint32_t> latest;
    for (const int lane : Each(phase)) {
      const auto index = static_cast<uint32_t>(addresses[lane] >> shift);
      latest[index & (width - 1)] = index;
    }
    uint32_t differences = 0;
    for (const int lane : Each(phase)) {
      const auto index = static_cast<uint32_t>(addresses[lane] >> shift);
      differences |= latest[index & (width - 1)] ^ index;
    }
    if (differences == 0) {
      continue;
    }
    std::array<Lanes<uint32_t>, kLanes> units;
    Lanes<uint8_t> counts = {};
    int passes = 1;
    for (const int lane : Each(phase)) {
      const auto index = static_cast<uint32_t>(addresses[lane] >> shift);
      const uint32_t bank = index & (width - 1);
      int i = 0;
      while (i < counts[bank] && units[bank][i] != index) {
        ++i;
      }
      if (i == counts[bank]) {
        units[bank][counts[bank]++] = index;
        passes = std::max(passes, i + 1);
      }
    }
    conflicts += passes - 1;
  }
  return conflicts;
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TRAFFIC_H_
