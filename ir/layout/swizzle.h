// Swizzles: permutations of offsets that spread a column over memory banks.

#ifndef HEDDLE_IR_LAYOUT_SWIZZLE_H_
#define HEDDLE_IR_LAYOUT_SWIZZLE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// XORs the `bits` bits from `base + shift` up into those from `base` up. With a
// negative shift, those from `base` up go into those from `base - shift` up.
// Law: it is its own inverse, keeps each aligned run of 2^base offsets together
// and in order, and moves no offset out of its aligned block().
class Swizzle {
 public:
  Swizzle() = default;  // Changes nothing.

  // Refused if the two fields overlap, or pass bit 62.
  static absl::StatusOr<Swizzle> Make(int64_t bits, int64_t base,
                                      int64_t shift);

  int bits() const { return bits_; }
  int base() const { return base_; }
  int shift() const { return shift_; }

  int64_t operator()(int64_t offset) const {
    const int64_t field = (offset >> source()) & ((int64_t{1} << bits_) - 1);
    return offset ^ (field << target());
  }

  int64_t block() const {
    return bits_ == 0 ? 1 : int64_t{1} << (target() + bits_);
  }
  // The room that the offsets from 0 to `size - 1` need once they are swizzled:
  // whole blocks, unless none of them moves.
  absl::StatusOr<int64_t> Room(int64_t size) const;

  friend bool operator==(const Swizzle&, const Swizzle&) = default;

 private:
  int source() const { return shift_ < 0 ? base_ : base_ + shift_; }
  int target() const { return shift_ < 0 ? base_ - shift_ : base_; }

  int bits_ = 0;
  int base_ = 0;
  int shift_ = 0;
};

// `swizzle o offset o layout`. An operation on coordinates, such as a divide or
// a slice, applies to `layout` alone.
class SwizzledLayout {
 public:
  SwizzledLayout() = default;
  SwizzledLayout(const Layout& layout)  // NOLINT: implicit by design.
      : layout_(layout) {}

  // Refused if an offset would overflow.
  static absl::StatusOr<SwizzledLayout> Make(Swizzle swizzle, __int128 offset,
                                             const Layout& layout);

  const Swizzle& swizzle() const { return swizzle_; }
  int64_t offset() const { return offset_; }
  const Layout& layout() const { return layout_; }
  bool is_plain() const { return swizzle_.bits() == 0 && offset_ == 0; }

  int64_t operator()(int64_t index) const {
    return swizzle_(offset_ + layout_(index));
  }

 private:
  Swizzle swizzle_;
  int64_t offset_ = 0;
  Layout layout_;
};

// As in algebra.h. With a swizzle, `factor` must be a power of two, and an
// upcast may not merge elements that the swizzle parts.
absl::StatusOr<SwizzledLayout> Upcast(const SwizzledLayout& layout,
                                      int64_t factor);
absl::StatusOr<SwizzledLayout> Downcast(const SwizzledLayout& layout,
                                        int64_t factor);
// Law: that many offsets, from each layout's first, are consecutive in both and
// have the same indices.
int64_t MaxCommonVector(const SwizzledLayout& a, const SwizzledLayout& b);

std::string ToString(const Swizzle& swizzle);
std::string ToString(const SwizzledLayout& layout);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_SWIZZLE_H_
