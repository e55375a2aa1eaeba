// Operations on one layout, each with the law that it keeps or is refused for.
// None takes longer for a layout with more elements.

#ifndef HEDDLE_IR_LAYOUT_ALGEBRA_H_
#define HEDDLE_IR_LAYOUT_ALGEBRA_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// Law: the same size and the same offset for each index, with no nesting.
Layout Flatten(const Layout& layout);

// Law: as Flatten, with the fewest digits. Only one layout has that few.
Layout Coalesce(const Layout& layout);

// Coalesces the modes that are leaves in `profile`, whose numbers do not
// matter. Law: the same offset for each coordinate nested like `profile`.
absl::StatusOr<Layout> Coalesce(const Layout& layout, const Tuple& profile);

// Law: the same set of offsets, coalesced, with no digit of stride 0.
Layout Filter(const Layout& layout);

// Where copies of `layout` go. Law: the offsets of R rise, and
// (Filter(layout), R) has no two elements in one place. It starts a copy in
// each whole period below `extent`, and so covers all of 0..extent if the
// layout nests exactly. If not, room for less than a copy stays empty. Refused
// for strides that overlap, interleave or are negative.
absl::StatusOr<Layout> Complement(const Layout& layout, int64_t extent);
// Within the layout's own cosize.
absl::StatusOr<Layout> Complement(const Layout& layout);
// With each extent of `shape` rounded up to whole copies, as in CuTe.
absl::StatusOr<Layout> Complement(const Layout& layout, const Tuple& shape);

// The parts of a complement: `gaps` fills one period, and then all repeats.
struct Gaps {
  Digits gaps;
  __int128 period = 1;
  // The least offset that no copy covers, or 0 if the layout nests exactly.
  int64_t first_hole = 0;
};
absl::StatusOr<Gaps> GapsOf(const Layout& layout);

// Law: layout(R(i)) = i for each i below R's size. R goes on for as long as
// some digit's stride is the size so far, and is 1:0 if none is 1.
Layout RightInverse(const Layout& layout);

// Whether the offsets are those from 0 to size - 1, in some order.
inline bool IsPermutation(const Layout& layout) {
  return RightInverse(layout).size() == layout.size();
}

// Law: R(layout(i)) = i, with any digits of stride 0 set to 0; so
// layout(R(layout(i))) = layout(i). Every offset is below R's size.
// Refused if other digits overlap, for negative strides, and for most layouts
// whose sorted strides do not divide each other.
absl::StatusOr<Layout> LeftInverse(const Layout& layout);

// The indices of the longest vector that both layouts start with.
// Law: a(R(i)) = b(R(i)) = i for each i below R's size.
Layout MaxCommonLayout(const Layout& a, const Layout& b);
inline int64_t MaxCommonVector(const Layout& a, const Layout& b) {
  return MaxCommonLayout(a, b).size();
}

// The same memory in elements `factor` times as wide.
// Law: R has the same nesting, and its offsets are those of `layout` divided by
// `factor`, rounded down. Refused if a digit's steps straddle wide elements.
absl::StatusOr<Layout> Upcast(const Layout& layout, int64_t factor);

// The same memory in elements `factor` times as narrow.
// Law: R has the same nesting and `factor` times the size, and its offsets are
// o * factor + r for each offset o and each r below `factor`. Refused if no
// digit has stride 1.
absl::StatusOr<Layout> Downcast(const Layout& layout, int64_t factor);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_ALGEBRA_H_
