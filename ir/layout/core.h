// Layouts: functions from coordinates to offsets, written `shape:stride`.
//
// An index is cut into a digit for each leaf of the shape, the leftmost varying
// fastest, and its offset is the sum of the digits times their strides. So
// `(4,8):(8,1)` takes index 6, or coordinate (2,1), to offset 17.

#ifndef HEDDLE_IR_LAYOUT_CORE_H_
#define HEDDLE_IR_LAYOUT_CORE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/layout/nested.h"

namespace heddle::layout {

// One leaf of a layout.
struct Digit {
  int64_t extent = 1;
  int64_t stride = 0;

  friend bool operator==(const Digit&, const Digit&) = default;
};
using Digits = absl::InlinedVector<Digit, 8>;

// Every extent is at least 1, and the size and cosize fit an int64_t: whatever
// would break that is refused. Strides may be 0 or negative.
class Layout {
 public:
  Layout() : tree_(Digit{}) {}  // 1:0

  static absl::StatusOr<Layout> Make(Nested<Digit> tree);
  static absl::StatusOr<Layout> Make(const Tuple& shape, const Tuple& stride);
  // A tuple of the digits; a leaf if there is one, and 1:0 if there is none.
  static absl::StatusOr<Layout> Flat(std::span<const Digit> digits);
  // The tuple of `modes`: CuTe's `make_layout(a, b, ...)`.
  static absl::StatusOr<Layout> Join(std::initializer_list<Layout> modes);
  // Column-major: each index is its own offset.
  static absl::StatusOr<Layout> Compact(const Tuple& shape);
  // Compact, with the leaves laid out by rising `order`, which has a number for
  // each of the shape's leaves or for each of its modes.
  static absl::StatusOr<Layout> Ordered(const Tuple& shape, const Tuple& order);

  const Nested<Digit>& tree() const { return tree_; }
  Digits digits() const;
  Tuple shape() const;
  Tuple stride() const;
  int rank() const { return tree_.rank(); }
  Layout mode(int index) const;

  // The number of indices.
  int64_t size() const { return size_; }
  // The number of places from the least offset to the greatest.
  int64_t cosize() const { return cosize_; }

  // The offset of an index from 0 to size() - 1.
  int64_t operator()(int64_t index) const;

  // Equal in spelling. Two layouts are one function if they coalesce alike.
  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  // Sets the size and cosize. False if there are none that fit.
  bool Measure();

  Nested<Digit> tree_;
  int64_t size_ = 1;
  int64_t cosize_ = 1;
};

// A layout, or a tuple of tilers that apply to the leading modes of a layout,
// one each. A leaf with no value is `_`, which leaves its mode alone.
using Tiler = Nested<std::optional<Layout>, 3>;

// A shape as a tiler: each extent n stands for n:1.
absl::StatusOr<Tiler> TilerOf(const Tuple& shape);
absl::StatusOr<Tiler> TilerOf(const Coordinate& shape);  // `_` stays `_`.

// As a tuple of `rank` modes, which is no fewer than it has. New ones are 1:0.
Layout Padded(const Layout& layout, int rank);

// The tuple of `first`, and then of each mode of `rest`.
absl::StatusOr<Layout> JoinWithModes(std::initializer_list<Layout> first,
                                     const Layout& rest);

// The size of each mode.
Tuple ModeSizes(const Layout& layout);

// The coordinate of `index` with a number for each leaf: CuTe's `idx2crd`.
absl::StatusOr<Tuple> CoordinateOf(const Layout& layout, int64_t index);

struct Sliced {
  int64_t offset = 0;
  Layout layout;
};

// Fixes the modes that `coordinate` has numbers for, and keeps those where it
// has `_`. A number may stand for a whole nested mode, and must lie within it.
// Law: offset + layout(c) is the offset of `coordinate` with c filled in.
absl::StatusOr<Sliced> Slice(const Layout& layout,
                             const Coordinate& coordinate);

// In CuTe's notation, which notation.h reads.
std::string ToString(const Tuple& tuple);
std::string ToString(const Coordinate& coordinate);
std::string ToString(const Layout& layout);
std::string ToString(const Tiler& tiler);

template <typename Sink>
void AbslStringify(Sink& sink, const Layout& layout) {
  sink.Append(ToString(layout));
}

// How every operation here says that it cannot keep its law.
template <typename... Parts>
absl::Status Refusal(const Parts&... reason) {
  return absl::InvalidArgumentError(absl::StrCat(reason...));
}

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_CORE_H_
