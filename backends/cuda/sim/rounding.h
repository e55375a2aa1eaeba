// Converts between numbers and the bits of PTX's floating-point types.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_ROUNDING_H_
#define HEDDLE_BACKENDS_CUDA_SIM_ROUNDING_H_

#include <bit>
#include <cstdint>

#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

// In the order of .rn, .rz, .rm, .rp and .rna.
enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp, kNearestAway };

// Rounds once. Every NaN becomes the canonical one.
uint64_t Encode(double value, Type type, Rounding mode = Rounding::kNearest);
uint64_t EncodeInteger(bool is_negative, uint64_t magnitude, Type type,
                       Rounding mode);

// Exact. Ignores the bits above one element.
inline double ValueOf(uint64_t bits, Type type) {
  const auto word = static_cast<uint32_t>(bits);
  if (type.bits == 64) {
    return std::bit_cast<double>(bits);
  }
  if (type.bits == 32) {
    return std::bit_cast<float>(type.kind == Type::kFloat ? word
                                                          : word & ~0x1FFFU);
  }
  if (type.kind == Type::kBrainFloat) {
    return std::bit_cast<float>(word << 16);
  }
  const uint32_t size = word & 0x7FFF;
  const uint32_t bias = size >= 0x7C00 ? 0x70000000 : 0x38000000;
  const double value =
      size < 0x400 ? size * 0x1p-24 : std::bit_cast<float>((size << 13) + bias);
  return (word & 0x8000) != 0 ? -value : value;
}

// Turns a subnormal number into a zero of its sign.
uint64_t Flush(uint64_t bits, Type type);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_ROUNDING_H_
