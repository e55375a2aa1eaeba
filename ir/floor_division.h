// Exact integer division, rounding as the language does. No divisor may be 0.

#ifndef HEDDLE_IR_FLOOR_DIVISION_H_
#define HEDDLE_IR_FLOOR_DIVISION_H_

#include <cstdint>

namespace heddle {

inline __int128 FloorQuotient(__int128 a, __int128 b) {
  return b == 1 ? a : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

inline __int128 CeilQuotient(__int128 a, __int128 b) {
  return -FloorQuotient(-a, b);
}

// Has the sign of `b`.
inline int64_t FloorRemainder(__int128 a, int64_t b) {
  return static_cast<int64_t>(a - FloorQuotient(a, b) * b);
}

}  // namespace heddle

#endif  // HEDDLE_IR_FLOOR_DIVISION_H_
