// A floating-point type, with the modifiers that change its values.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_FLOAT_FORM_H_
#define HEDDLE_BACKENDS_CUDA_SIM_FLOAT_FORM_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "heddle/backends/cuda/sim/rounding.h"
#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

// Single precision has one NaN for all results.
inline float Canonical(float value) {
  return std::isnan(value) ? std::bit_cast<float>(0x7FFF'FFFF) : value;
}
inline double Canonical(double value) { return value; }

struct FloatForm {
  // Element `index` of a register.
  double Unpack(uint64_t bits, int index = 0) const {
    bits = bits >> (index * type.bits) & type.mask();
    return ValueOf(flushes ? Flush(bits, type) : bits, type);
  }

  // The bits of that element. The host must be rounding as `rounding` says, or
  // to nearest.
  uint64_t Pack(double value, int index = 0) const {
    if (saturates) {
      value = value > 0 ? std::min(value, 1.0) : 0;
    }
    if (rectifies && value <= 0) {
      value = 0;
    }
    uint64_t bits = 0;
    if (type.bits == 64) {
      bits = std::bit_cast<uint64_t>(value);
    } else if (type == kF32 && rounding == Rounding::kNearest) {
      bits = std::bit_cast<uint32_t>(Canonical(static_cast<float>(value)));
    } else {
      bits = Encode(value, type, rounding);
    }
    if (stays_finite && std::isinf(ValueOf(bits, type))) {
      bits = Encode(std::copysign(0x1p200, value), type, Rounding::kZero);
    }
    return (flushes ? Flush(bits, type) : bits) << (index * type.bits);
  }

  Type type;
  Rounding rounding = Rounding::kNearest;
  bool flushes = false;       // .ftz
  bool saturates = false;     // .sat
  bool rectifies = false;     // .relu
  bool stays_finite = false;  // .satfinite
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_FLOAT_FORM_H_
