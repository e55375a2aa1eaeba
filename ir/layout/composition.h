// Composition, on which the divides, the products and the partitions rest.

#ifndef HEDDLE_IR_LAYOUT_COMPOSITION_H_
#define HEDDLE_IR_LAYOUT_COMPOSITION_H_

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// Law: R(c) = outer(inner(c)) for every coordinate c of `inner`, and R has
// inner's shape, with leaves split where they must be. The last leaf of `outer`
// has no end, in either direction.
//
// It is refused if no such layout exists. That is decided from the digits,
// unless carries in `outer` cancel each other: then up to 65,536 points are
// tried, and more are refused.
absl::StatusOr<Layout> Composition(const Layout& outer, const Layout& inner);

// Mode by mode. The modes that `tiler` does not reach are dropped.
absl::StatusOr<Layout> Composition(const Layout& outer, const Tiler& tiler);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_COMPOSITION_H_
