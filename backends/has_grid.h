// A question about a target that needs no Backend in hand.

#ifndef HEDDLE_BACKENDS_HAS_GRID_H_
#define HEDDLE_BACKENDS_HAS_GRID_H_

#include <string_view>

#include "heddle/backends/backend.h"

namespace heddle {

// False for a target that has no backend.
inline bool HasGrid(std::string_view target) {
  const auto backend = CreateBackend(target);
  return backend.ok() && (*backend)->capabilities().has_grid;
}

}  // namespace heddle

#endif  // HEDDLE_BACKENDS_HAS_GRID_H_
