#include "heddle/ir/layout/swizzle.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>

#include "heddle/ir/floor_division.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

constexpr int64_t kMostBits = 62;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

// `swizzle` for elements that are `factor` times as narrow, or as wide.
absl::StatusOr<Swizzle> Rescaled(const Swizzle& swizzle, int64_t factor,
                                 bool narrower) {
  if (swizzle.bits() == 0) {
    return swizzle;
  }
  const auto scale = static_cast<uint64_t>(factor);
  const int base =
      swizzle.base() + (narrower ? 1 : -1) * std::countr_zero(scale);
  if (!std::has_single_bit(scale) || base < 0) {
    return Refusal("cannot recast ", ToString(swizzle), " by ", factor, ": ",
                   base < 0 ? "it would part the wider elements"
                            : "that is no power of two");
  }
  return Swizzle::Make(swizzle.bits(), base, swizzle.shift());
}

}  // namespace

absl::StatusOr<Swizzle> Swizzle::Make(int64_t bits, int64_t base,
                                      int64_t shift) {
  if (bits < 0 || base < 0) {
    return Refusal("a swizzle's bits and base cannot be negative");
  }
  if (std::max({bits, base, shift}) > kMostBits || shift < -kMostBits ||
      bits + base + std::abs(shift) > kMostBits) {
    return Refusal("a swizzle's bits, base and shift may add up to ", kMostBits,
                   " at most");
  }
  if (std::abs(shift) < bits) {
    return Refusal("a swizzle of ", bits, " bits needs a shift of at least ",
                   bits, " either way, not ", shift,
                   ", or the bits that it reads overlap those that it changes");
  }
  Swizzle swizzle;
  swizzle.bits_ = static_cast<int>(bits);
  swizzle.base_ = static_cast<int>(base);
  swizzle.shift_ = static_cast<int>(shift);
  return swizzle;
}

absl::StatusOr<int64_t> Swizzle::Room(int64_t size) const {
  if (size <= int64_t{1} << source()) {
    return size;
  }
  const __int128 room = CeilQuotient(size, block()) * block();
  if (room > kLargest) {
    return Refusal("the room for ", size, " offsets under ", ToString(*this),
                   " overflows 64 bits");
  }
  return static_cast<int64_t>(room);
}

absl::StatusOr<SwizzledLayout> SwizzledLayout::Make(Swizzle swizzle,
                                                    __int128 offset,
                                                    const Layout& layout) {
  __int128 least = offset;
  for (const auto [extent, stride] : layout.digits()) {
    least += std::min<int64_t>((extent - 1) * stride, 0);
  }
  if (least < -kLargest || least + layout.cosize() > kLargest) {
    return Refusal("the offsets of ", layout,
                   " overflow 64 bits when they are moved");
  }
  SwizzledLayout result(layout);
  result.swizzle_ = swizzle;
  result.offset_ = static_cast<int64_t>(offset);
  return result;
}

absl::StatusOr<SwizzledLayout> Upcast(const SwizzledLayout& layout,
                                      int64_t factor) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout wide, Upcast(layout.layout(), factor));
  HEDDLE_ASSIGN_OR_RETURN(const Swizzle swizzle,
                          Rescaled(layout.swizzle(), factor, false));
  if (layout.offset() % factor != 0) {
    return Refusal("cannot upcast by ", factor, " from the offset ",
                   layout.offset(), ", which is inside a wider element");
  }
  return SwizzledLayout::Make(swizzle, layout.offset() / factor, wide);
}

absl::StatusOr<SwizzledLayout> Downcast(const SwizzledLayout& layout,
                                        int64_t factor) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout narrow,
                          Downcast(layout.layout(), factor));
  HEDDLE_ASSIGN_OR_RETURN(const Swizzle swizzle,
                          Rescaled(layout.swizzle(), factor, true));
  return SwizzledLayout::Make(swizzle, __int128{layout.offset()} * factor,
                              narrow);
}

int64_t MaxCommonVector(const SwizzledLayout& a, const SwizzledLayout& b) {
  int64_t length = MaxCommonVector(a.layout(), b.layout());
  for (const SwizzledLayout* each : {&a, &b}) {
    if (each->swizzle().bits() != 0) {
      const int64_t run = int64_t{1} << each->swizzle().base();
      length = std::min(length, run - FloorRemainder(each->offset(), run));
    }
  }
  return length;
}

std::string ToString(const Swizzle& swizzle) {
  return absl::StrCat("Sw<", swizzle.bits(), ",", swizzle.base(), ",",
                      swizzle.shift(), ">");
}

std::string ToString(const SwizzledLayout& layout) {
  return absl::StrCat(
      layout.swizzle().bits() == 0 ? "" : ToString(layout.swizzle()) + " o ",
      layout.is_plain() ? "" : absl::StrCat(layout.offset(), " o "),
      layout.layout());
}

}  // namespace heddle::layout
