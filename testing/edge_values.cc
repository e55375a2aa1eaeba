#include "heddle/testing/edge_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <utility>
#include <vector>

namespace heddle::test {

using interp::Value;

std::vector<Scalar> ValueTypes() {
  std::vector<Scalar> types;
  for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
    types.push_back(static_cast<Scalar>(i));
  }
  return types;
}

std::vector<Value> EdgeValues(Type type) {
  std::vector<Value> values = {interp::Least(type), interp::Greatest(type)};
  if (type.is_float()) {
    // With halfway points of the narrow types, and the integers' limits.
    for (double x : {0.0,
                     1.0,
                     0.5,
                     2.5,
                     3.0,
                     0.1,
                     128.5,
                     255.9,
                     65519.0,
                     65520.0,
                     0x1.0020000001p0,
                     0x1.0100000001p0,
                     0x1.02p0,
                     0x1p-24,
                     0x1.00001p-25,
                     0x1p-133,
                     0x1p-149,
                     0x1p31,
                     0x1p32,
                     0x1p63,
                     0x1p64,
                     0x1.fffffep127}) {
      values.push_back(interp::Convert(Scalar::kF64, type, Value::Float(x)));
      values.push_back(interp::Convert(Scalar::kF64, type, Value::Float(-x)));
    }
    if (type == Scalar::kF64) {
      using Limits = std::numeric_limits<double>;
      values.push_back(Value::Float(Limits::max()));
      values.push_back(Value::Float(-Limits::denorm_min()));
    }
    values.push_back(Value::Float(std::nan("")));
  } else if (type.is_integer()) {
    // The large ones round wrongly if they round twice.
    for (int64_t x : std::initializer_list<int64_t>{
             0, 1, 2, 3, 7, type.bits() - 1, type.bits(), 100, 65519, 0x1010001,
             0x7FFFFFFE, 0x4040000000000001, 0x4000004000000001}) {
      values.push_back(interp::Convert(kIndexType, type, Value::Int(x)));
      values.push_back(interp::Convert(kIndexType, type, Value::Int(-x)));
    }
  }
  return values;
}

double UlpError(Scalar element, double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) {
    return 0;
  }
  if (!std::isfinite(actual) || !std::isfinite(expected)) {
    return std::numeric_limits<double>::infinity();
  }
  const auto [fraction, least] = element == Scalar::kF16    ? std::pair(10, -14)
                                 : element == Scalar::kBf16 ? std::pair(7, -126)
                                 : element == Scalar::kF32
                                     ? std::pair(23, -126)
                                     : std::pair(52, -1022);
  return std::ldexp(std::abs(actual - expected),
                    fraction - std::max(std::ilogb(expected), least));
}

}  // namespace heddle::test
