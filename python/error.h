// How a status becomes `heddle.Error`.

#ifndef HEDDLE_PYTHON_ERROR_H_
#define HEDDLE_PYTHON_ERROR_H_

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace heddle::python {

// nanobind turns it into the Python exception. It never crosses the compiler.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Raise(const absl::Status& status) {
  if (!status.ok()) {
    throw Error(std::string(status.message()));
  }
}

template <typename T>
T ValueOrRaise(absl::StatusOr<T> result) {
  Raise(result.status());
  return *std::move(result);
}

}  // namespace heddle::python

#endif  // HEDDLE_PYTHON_ERROR_H_
