#include "heddle/ir/layout/core.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/log/absl_check.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

absl::Status CheckIndex(const Layout& layout, int64_t index) {
  return index >= 0 && index < layout.size()
             ? absl::OkStatus()
             : Refusal("index ", index, " is outside ", layout,
                       ", whose size is ", layout.size());
}

absl::Status SliceInto(const Layout& layout, const Coordinate& coordinate,
                       int64_t& offset, Nested<Digit>& kept) {
  if (coordinate.is_leaf()) {
    if (const std::optional<int64_t> index = coordinate.front()) {
      HEDDLE_RETURN_IF_ERROR(CheckIndex(layout, *index));
      offset += layout(*index);
    } else {
      kept.Append(layout.tree());
    }
    return absl::OkStatus();
  }
  const int rank = layout.rank();
  if (coordinate.rank() != rank) {
    return Refusal("the coordinate ", ToString(coordinate), " has rank ",
                   coordinate.rank(), ", but ", layout, " has rank ", rank);
  }
  for (int i = 0; i < rank; ++i) {
    HEDDLE_RETURN_IF_ERROR(
        SliceInto(layout.mode(i), coordinate.mode(i), offset, kept));
  }
  return absl::OkStatus();
}

// `shape` with all strides 0.
absl::StatusOr<Layout> Unplaced(const Tuple& shape) {
  return Layout::Make(shape.Map([](int64_t n) { return Digit{n, 0}; }));
}

}  // namespace

bool Layout::Measure() {
  size_ = 1;
  __int128 span = 1;
  for (const auto& leaf : tree_.leaves()) {
    const auto [extent, stride] = leaf.value;
    if (extent < 1 || __builtin_mul_overflow(size_, extent, &size_)) {
      return false;
    }
    const __int128 reach = __int128{extent - 1} * stride;
    span += reach < 0 ? -reach : reach;
  }
  cosize_ = static_cast<int64_t>(span);
  return span <= std::numeric_limits<int64_t>::max();
}

absl::StatusOr<Layout> Layout::Make(Nested<Digit> tree) {
  ABSL_CHECK(!tree.empty());
  absl::StatusOr<Layout> result(std::in_place);
  result->tree_ = std::move(tree);
  if (!result->Measure()) {
    const int64_t least =
        std::ranges::min(result->digits(), {}, &Digit::extent).extent;
    result = least < 1 ? Refusal("the shape ", ToString(result->shape()),
                                 " has the extent ", least,
                                 ", and each must be at least 1")
                       : Refusal("the size or the offsets of ", *result,
                                 " overflow 64 bits");
  }
  return result;
}

absl::StatusOr<Layout> Layout::Make(const Tuple& shape, const Tuple& stride) {
  auto blank = [](int64_t) { return int64_t{0}; };
  if (shape.Map(blank) != stride.Map(blank)) {
    return Refusal("the shape ", ToString(shape), " and the stride ",
                   ToString(stride), " are not nested alike");
  }
  size_t next = 0;
  return Make(shape.Map([&](int64_t extent) {
    return Digit{extent, stride.leaves()[next++].value};
  }));
}

absl::StatusOr<Layout> Layout::Flat(std::span<const Digit> digits) {
  if (digits.empty()) {
    return Layout();
  }
  return Make(digits.size() == 1 ? Nested<Digit>(digits[0])
                                 : Nested<Digit>::Of(digits));
}

absl::StatusOr<Layout> Layout::Join(std::initializer_list<Layout> modes) {
  Nested<Digit> tuple;
  for (const Layout& mode : modes) {
    tuple.Append(mode.tree_);
  }
  return Make(std::move(tuple));
}

absl::StatusOr<Layout> Layout::Compact(const Tuple& shape) {
  return Ordered(shape, Tuple(0));
}

absl::StatusOr<Layout> Layout::Ordered(const Tuple& shape, const Tuple& order) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout unplaced, Unplaced(shape));
  Digits digits = unplaced.digits();
  const size_t numbers = order.leaves().size();
  // For each leaf, its number in `order` and its position.
  absl::InlinedVector<std::pair<int64_t, size_t>, 8> places;
  if (order.is_leaf() || numbers == digits.size()) {
    for (size_t i = 0; i < digits.size(); ++i) {
      places.emplace_back(order.leaves()[i % numbers].value, i);
    }
  } else if (order.depth() == 1 && order.rank() == shape.rank()) {
    for (int m = 0; m < order.rank(); ++m) {
      for (size_t left = shape.mode(m).leaves().size(); left > 0; --left) {
        places.emplace_back(order.leaves()[m].value, places.size());
      }
    }
  } else {
    return Refusal("the order ", ToString(order),
                   " needs a number for each mode or each leaf of ",
                   ToString(shape));
  }
  std::ranges::sort(places);
  int64_t stride = 1;
  for (const auto& place : places) {
    Digit& digit = digits[place.second];
    digit.stride = digit.extent == 1 ? 0 : stride;
    stride *= digit.extent;
  }
  size_t next = 0;
  return Make(shape.Map([&](int64_t) { return digits[next++]; }));
}

Digits Layout::digits() const {
  Digits digits;
  for (const auto& leaf : tree_.leaves()) {
    digits.push_back(leaf.value);
  }
  return digits;
}

Tuple Layout::shape() const {
  return tree_.Map([](const Digit& digit) { return digit.extent; });
}

Tuple Layout::stride() const {
  return tree_.Map([](const Digit& digit) { return digit.stride; });
}

Layout Layout::mode(int index) const {
  Layout part;
  part.tree_ = tree_.mode(index);
  part.Measure();
  return part;
}

int64_t Layout::operator()(int64_t index) const {
  ABSL_CHECK(index >= 0 && index < size_) << index << " in " << *this;
  int64_t offset = 0;
  for (const auto& leaf : tree_.leaves()) {
    offset += index % leaf.value.extent * leaf.value.stride;
    index /= leaf.value.extent;
  }
  return offset;
}

absl::StatusOr<Tiler> TilerOf(const Tuple& shape) {
  return TilerOf(shape.Map([](int64_t n) { return std::optional(n); }));
}

absl::StatusOr<Tiler> TilerOf(const Coordinate& shape) {
  Tiler tiler;
  for (const auto& leaf : shape.leaves()) {
    const std::optional<int64_t>& extent = leaf.value;
    std::optional<Layout> tile;
    if (extent) {
      HEDDLE_ASSIGN_OR_RETURN(tile, Layout::Compact(Tuple(*extent)));
    }
    tiler.AddInPlaceOf(leaf, {&tile, 1});
  }
  return tiler;
}

Layout Padded(const Layout& layout, int rank) {
  Nested<Digit> modes;
  for (int i = 0, given = layout.rank(); i < rank; ++i) {
    modes.Append(i < given ? layout.tree().mode(i) : Nested<Digit>(Digit{}));
  }
  return *Layout::Make(std::move(modes));
}

absl::StatusOr<Layout> JoinWithModes(std::initializer_list<Layout> first,
                                     const Layout& rest) {
  Nested<Digit> modes;
  for (const Layout& mode : first) {
    modes.Append(mode.tree());
  }
  for (int i = 0, rank = rest.rank(); i < rank; ++i) {
    modes.Append(rest.tree().mode(i));
  }
  return Layout::Make(std::move(modes));
}

Tuple ModeSizes(const Layout& layout) {
  Tuple sizes;
  for (int i = 0, rank = layout.rank(); i < rank; ++i) {
    sizes.Append(Tuple(layout.mode(i).size()));
  }
  return sizes;
}

absl::StatusOr<Tuple> CoordinateOf(const Layout& layout, int64_t index) {
  HEDDLE_RETURN_IF_ERROR(CheckIndex(layout, index));
  return layout.tree().Map([&](const Digit& digit) {
    return std::exchange(index, index / digit.extent) % digit.extent;
  });
}

absl::StatusOr<Sliced> Slice(const Layout& layout,
                             const Coordinate& coordinate) {
  if (coordinate.is_leaf() && !coordinate.front()) {
    return Sliced{0, layout};
  }
  Sliced sliced;
  Nested<Digit> kept;
  HEDDLE_RETURN_IF_ERROR(SliceInto(layout, coordinate, sliced.offset, kept));
  if (!kept.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(sliced.layout, Layout::Make(std::move(kept)));
  }
  return sliced;
}

std::string ToString(const Tuple& tuple) {
  return tuple.Format([](int64_t n) { return absl::StrCat(n); });
}

std::string ToString(const Coordinate& coordinate) {
  return coordinate.Format(
      [](std::optional<int64_t> n) { return n ? absl::StrCat(*n) : "_"; });
}

std::string ToString(const Layout& layout) {
  return absl::StrCat(ToString(layout.shape()), ":", ToString(layout.stride()));
}

std::string ToString(const Tiler& tiler) {
  return tiler.Format(
      [](const std::optional<Layout>& l) { return l ? ToString(*l) : "_"; },
      '<', '>');
}

}  // namespace heddle::layout
