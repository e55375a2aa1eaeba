// A compiled kernel, loaded and ready to call.

#ifndef HEDDLE_RUNTIME_EXECUTABLE_H_
#define HEDDLE_RUNTIME_EXECUTABLE_H_

#include <span>

#include "absl/status/status.h"
#include "heddle/runtime/argument.h"

namespace heddle {

class Executable {
 public:
  virtual ~Executable() = default;

  // Returns when the outputs are written. Tensors may have any strides. A fault
  // of the caller's or in the data is kInvalidArgument, and names its cause.
  // Several threads may call at once.
  virtual absl::Status Call(std::span<const Argument> arguments) const = 0;
};

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_EXECUTABLE_H_
