// The elements of f16 and bf16 arrays, which C++20 has no types for.

#ifndef HEDDLE_RUNTIME_HALF_H_
#define HEDDLE_RUNTIME_HALF_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace heddle {

// A 16-bit float with that many bits of fraction. It stores and converts;
// arithmetic on it happens in float.
template <int kFraction>
class Half {
 public:
  Half() = default;
  // Rounds once, to nearest even.
  Half(long double value) : bits_(Encode(value)) {}

  static Half FromBits(uint16_t bits) {
    Half half;
    half.bits_ = bits;
    return half;
  }
  uint16_t bits() const { return bits_; }

  operator float() const {
    const int size = bits_ & 0x7FFF;
    using Limits = std::numeric_limits<float>;
    float value = size == kInfinity ? Limits::infinity() : Limits::quiet_NaN();
    if (size < kInfinity) {
      const int steps = std::max((size >> kFraction) - 1, 0);
      value = std::ldexp(static_cast<float>(size - (steps << kFraction)),
                         kLeastExponent + steps - kFraction);
    }
    return size == bits_ ? value : -value;
  }

 private:
  static constexpr int kInfinity = 0x7FFF >> kFraction << kFraction;
  static constexpr int kLeastExponent = 2 - (1 << (14 - kFraction));

  static uint16_t Encode(long double value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) {
      return std::isnan(value) ? 0x7FFF : sign | kInfinity;
    }
    const int exponent = value == 0
                             ? kLeastExponent
                             : std::max(std::ilogb(value), kLeastExponent);
    // The leading bit, and a carry from rounding, add to the exponent's field.
    const auto significand = static_cast<int>(
        std::nearbyint(std::ldexp(std::abs(value), kFraction - exponent)));
    const int field = (exponent - kLeastExponent) << kFraction;
    return sign | std::min(field + significand, kInfinity);
  }

  uint16_t bits_ = 0;
};

using Float16 = Half<10>;
using BFloat16 = Half<7>;

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_HALF_H_
