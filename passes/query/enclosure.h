// Interval arithmetic on numbers, for every operation of a kernel.

#ifndef HEDDLE_PASSES_QUERY_ENCLOSURE_H_
#define HEDDLE_PASSES_QUERY_ENCLOSURE_H_

#include <algorithm>
#include <limits>
#include <span>

#include "heddle/ir/expr.h"

namespace heddle::query {

inline bool IsEmpty(ValueRange a) { return a.min > a.max; }
inline bool IsOne(ValueRange a) { return a.min == a.max; }
inline ValueRange Hull(ValueRange a, ValueRange b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}
inline ValueRange Meet(ValueRange a, ValueRange b) {
  return {std::max(a.min, b.min), std::min(a.max, b.max)};
}

// Holds every value that an expression may have.
struct Enclosure {
  // What is known of `e` without looking at its operands.
  static Enclosure Any(Expr e);
  // `value`, as the float `type` rounds it.
  static Enclosure Float(Type type, long double value);

  ValueRange whole;  // Of an integer or a bool.
  // Of a float.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool may_be_nan = true;
};

Enclosure Hull(const Enclosure& a, const Enclosure& b);

// The operation of `e`, from kCast to kFma, on operands within `operands`. It
// holds whether or not a multiply and an add are fused.
Enclosure Enclose(Expr e, std::span<const Enclosure> operands);

// Whether the integer operation of `e` cannot wrap on these operands.
bool IsExact(Expr e, ValueRange a, ValueRange b);

}  // namespace heddle::query

#endif  // HEDDLE_PASSES_QUERY_ENCLOSURE_H_
