#include "heddle/backends/cuda/sim/rounding.h"

#include <algorithm>
#include <cmath>

namespace heddle::cuda::sim {
namespace {

struct Format {
  explicit Format(Type type)
      : exponent_bits(type.bits == 64                                ? 11
                      : type.kind == Type::kFloat && type.bits == 16 ? 5
                                                                     : 8),
        padding(type.kind == Type::kTensorFloat ? 13 : 0),
        fraction_bits(type.bits - 1 - exponent_bits - padding) {}

  uint64_t infinity() const {
    return ((uint64_t{1} << exponent_bits) - 1) << fraction_bits;
  }
  uint64_t Pack(bool is_negative, uint64_t size) const {
    const uint64_t sign = is_negative ? 1 : 0;
    return (sign << (exponent_bits + fraction_bits) | size) << padding;
  }

  int exponent_bits;
  int padding;
  int fraction_bits;
};

// Rounds significand * 2^exponent.
uint64_t Round(bool is_negative, uint64_t significand, int exponent,
               Format format, Rounding mode) {
  if (significand == 0) {
    return format.Pack(is_negative, 0);
  }
  const int zeros = std::countl_zero(significand);
  significand <<= zeros;
  const int leading = exponent + 63 - zeros;
  const int least = 2 - (1 << (format.exponent_bits - 1));
  const int dropped = 63 - format.fraction_bits + std::max(least - leading, 0);
  const uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  // As a fraction of the last place.
  const uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  constexpr uint64_t kHalf = uint64_t{1} << 63;

  const bool is_outward =
      mode == (is_negative ? Rounding::kDown : Rounding::kUp);
  const bool is_nearest =
      mode == Rounding::kNearest || mode == Rounding::kNearestAway;
  const bool breaks_tie = mode == Rounding::kNearestAway || (kept & 1) != 0;
  const bool goes_up = is_nearest
                           ? rest > kHalf || (rest == kHalf && breaks_tie)
                           : is_outward && rest != 0;
  // The leading bit, and a carry from rounding, add to the exponent's field.
  const uint64_t field = std::max(leading - least, 0);
  const uint64_t size = (field << format.fraction_bits) + kept + goes_up;
  const uint64_t most = format.infinity() - (is_nearest || is_outward ? 0 : 1);
  return format.Pack(is_negative, std::min(size, most));
}

}  // namespace

uint64_t Encode(double value, Type type, Rounding mode) {
  const Format format(type);
  if (std::isnan(value)) {
    return type.mask() >> 1;
  }
  if (std::isinf(value)) {
    return format.Pack(value < 0, format.infinity());
  }
  const auto bits = std::bit_cast<uint64_t>(value);
  const int field = static_cast<int>(bits >> 52 & 0x7FF);
  constexpr uint64_t kOne = uint64_t{1} << 52;
  return Round(std::signbit(value), bits % kOne + (field != 0 ? kOne : 0),
               std::max(field, 1) - 1075, format, mode);
}

uint64_t EncodeInteger(bool is_negative, uint64_t magnitude, Type type,
                       Rounding mode) {
  return Round(is_negative, magnitude, 0, Format(type), mode);
}

uint64_t Flush(uint64_t bits, Type type) {
  const Format format(type);
  return (bits & format.Pack(false, format.infinity())) != 0
             ? bits
             : bits & format.Pack(true, 0);
}

}  // namespace heddle::cuda::sim
