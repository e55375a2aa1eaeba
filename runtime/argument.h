// What a kernel is called with.

#ifndef HEDDLE_RUNTIME_ARGUMENT_H_
#define HEDDLE_RUNTIME_ARGUMENT_H_

#include <cstdint>
#include <variant>

#include "dlpack/dlpack.h"

namespace heddle {

// One for each parameter, in written order: a tensor for an array, outputs too,
// and a number for a scalar. A number is converted to the parameter's type; it
// is an error if an integer does not fit, or a float is given for one.
using Argument = std::variant<DLTensor*, bool, int64_t, uint64_t, double>;

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_ARGUMENT_H_
