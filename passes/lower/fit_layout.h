// Holds a func's `layout` against the part that is stored, once bounds
// inference has found that.

#ifndef HEDDLE_PASSES_LOWER_FIT_LAYOUT_H_
#define HEDDLE_PASSES_LOWER_FIT_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// How many values of a dimension the func's layout holds, up to kSizeLimit.
int64_t LayoutCapacity(const sched::Producer& producer, int dimension);

// The layout, cut down to a part with at most `extents`; an absent one has no
// constant bound. Refused unless it holds that part, with each element at an
// offset of its own from 0 up.
absl::StatusOr<std::vector<sched::StorageDigit>> FitLayout(
    const sched::Producer& producer,
    std::span<const std::optional<int64_t>> extents);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_FIT_LAYOUT_H_
