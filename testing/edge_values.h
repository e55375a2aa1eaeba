// The values at which operations go wrong, and a measure of how wrong.

#ifndef HEDDLE_TESTING_EDGE_VALUES_H_
#define HEDDLE_TESTING_EDGE_VALUES_H_

#include <vector>

#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/type.h"

namespace heddle::test {

// From bool to f64.
std::vector<Scalar> ValueTypes();

std::vector<interp::Value> EdgeValues(Type type);

// How far apart two floats are, in the last place of `expected`'s type. Only a
// NaN is near a NaN, and only itself near an infinity.
double UlpError(Scalar element, double actual, double expected);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_EDGE_VALUES_H_
