// Which part of each input a given part of the outputs reads: what a caller
// must fetch, or exchange as a halo, to compute one tile.

#ifndef HEDDLE_PASSES_QUERY_BOUNDS_QUERY_H_
#define HEDDLE_PASSES_QUERY_BOUNDS_QUERY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"

namespace heddle {

// The indices from `begin` up to, but not including, `end`.
struct IndexSpan {
  int64_t begin = 0;
  int64_t end = 0;

  friend bool operator==(IndexSpan, IndexSpan) = default;
};

// A span for each dimension.
using IndexBox = std::vector<IndexSpan>;

// Everything goes by the kernel's own names.
struct BoundsQuery {
  using Number = std::variant<bool, int64_t, uint64_t, double>;

  // Sizes and scalars. A scalar that is left out may have any value, unless a
  // shape uses it.
  std::map<std::string, Number> values;
  // Of inputs and inouts: another way to give the sizes.
  std::map<std::string, std::vector<int64_t>> shapes;
  // The wanted part of some outputs and inouts.
  std::map<std::string, IndexBox> outputs;
};

// For each array that is an input or an inout: a box outside which no element
// has any effect on the wanted values, or nothing if none at all has. It holds
// for every schedule, and for all data on which the call succeeds. Several
// threads may ask about one kernel at once.
absl::StatusOr<std::map<std::string, std::optional<IndexBox>>> InputBounds(
    const Kernel& kernel, const BoundsQuery& query);

}  // namespace heddle

#endif  // HEDDLE_PASSES_QUERY_BOUNDS_QUERY_H_
