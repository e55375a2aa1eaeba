#include "heddle/ir/layout/tiling.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/by_mode.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Tree = Nested<Digit>;

// Takes the pairs that a tiler made apart, into their first and second halves.
absl::StatusOr<std::pair<Tree, Tree>> Unzip(const Tree& pairs,
                                            const Tiler& tiler) {
  const int rank = pairs.rank();
  if (tiler.is_leaf()) {
    if (rank != 2) {
      return Refusal("`_` leaves a mode of rank ", rank,
                     " where a pair of tile and rest is needed");
    }
    return std::pair(pairs.mode(0), pairs.mode(1));
  }
  std::pair<Tree, Tree> halves;
  const int reached = tiler.rank();
  for (int i = 0; i < reached; ++i) {
    HEDDLE_ASSIGN_OR_RETURN(const auto part,
                            Unzip(pairs.mode(i), tiler.mode(i)));
    halves.first.Append(part.first);
    halves.second.Append(part.second);
  }
  for (int i = reached; i < rank; ++i) {
    halves.second.Append(pairs.mode(i));
  }
  return halves;
}

enum class Grouping : uint8_t { kZipped, kTiled, kFlat };

absl::StatusOr<Layout> Regroup(const absl::StatusOr<Layout>& logical,
                               const Tiler& tiler, Grouping grouping) {
  HEDDLE_RETURN_IF_ERROR(logical.status());
  HEDDLE_ASSIGN_OR_RETURN(const auto halves, Unzip(logical->tree(), tiler));
  Tree modes;
  auto add = [&](const Tree& half, bool spread) {
    const int rank = spread ? half.rank() : 1;
    for (int i = 0; i < rank; ++i) {
      modes.Append(rank == 1 ? half : half.mode(i));
    }
  };
  add(halves.first, grouping == Grouping::kFlat);
  add(halves.second, grouping != Grouping::kZipped);
  return Layout::Make(std::move(modes));
}

absl::StatusOr<Layout> PairedProduct(const Layout& block, const Layout& places,
                                     bool block_first) {
  const int rank = std::max(block.rank(), places.rank());
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout product,
      LogicalProduct(Padded(block, rank), Padded(places, rank)));
  const Tree first = product.tree().mode(block_first ? 0 : 1);
  const Tree second = product.tree().mode(block_first ? 1 : 0);
  Tree modes;
  for (int i = 0; i < rank; ++i) {
    Tree pair;
    pair.Append(first.mode(i));
    pair.Append(second.mode(i));
    modes.Append(pair);
  }
  return Layout::Make(std::move(modes));
}

}  // namespace

absl::StatusOr<Layout> LogicalDivide(const Layout& layout, const Layout& tile) {
  HEDDLE_ASSIGN_OR_RETURN(const Gaps gaps, GapsOf(tile));
  if (gaps.first_hole != 0 && gaps.first_hole < layout.size()) {
    return Refusal("cannot divide ", layout, " by ", tile,
                   ": no tile would hold index ", gaps.first_hole);
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout rest, Complement(tile, layout.size()));
  HEDDLE_ASSIGN_OR_RETURN(const Layout both, Layout::Join({tile, rest}));
  return Composition(layout, both);
}

absl::StatusOr<Layout> LogicalProduct(const Layout& block,
                                      const Layout& places) {
  HEDDLE_ASSIGN_OR_RETURN(Gaps gaps, GapsOf(block));
  HEDDLE_ASSIGN_OR_RETURN(Layout room, Layout::Flat(gaps.gaps));
  // CuTe's complement ends at size(block) * cosize(places), which can be too
  // soon if the block does not nest exactly, or a place is negative.
  const bool is_negative = std::ranges::any_of(
      places.digits(),
      [](const Digit& digit) { return digit.extent > 1 && digit.stride < 0; });
  if (is_negative || places.cosize() > room.size() ||
      __int128{block.size()} * places.cosize() > gaps.period) {
    if (gaps.period > std::numeric_limits<int64_t>::max()) {
      return Refusal("copies of ", block, " overflow 64 bits");
    }
    gaps.gaps.push_back({1, static_cast<int64_t>(gaps.period)});  // Endless.
    HEDDLE_ASSIGN_OR_RETURN(room, Layout::Flat(gaps.gaps));
  }
  const absl::StatusOr<Layout> copies = Composition(room, places);
  if (!copies.ok()) {
    return Refusal("cannot place copies of ", block, " at ", places, ": ",
                   copies.status().message());
  }
  return Layout::Join({block, *copies});
}

absl::StatusOr<Layout> LogicalDivide(const Layout& layout, const Tiler& tiler) {
  return ByMode(LogicalDivide, layout, tiler, OtherModes::kKept);
}

absl::StatusOr<Layout> ZippedDivide(const Layout& layout, const Tiler& tiler) {
  return Regroup(LogicalDivide(layout, tiler), tiler, Grouping::kZipped);
}

absl::StatusOr<Layout> TiledDivide(const Layout& layout, const Tiler& tiler) {
  return Regroup(LogicalDivide(layout, tiler), tiler, Grouping::kTiled);
}

absl::StatusOr<Layout> FlatDivide(const Layout& layout, const Tiler& tiler) {
  return Regroup(LogicalDivide(layout, tiler), tiler, Grouping::kFlat);
}

absl::StatusOr<Layout> LogicalProduct(const Layout& block, const Tiler& tiler) {
  return ByMode(LogicalProduct, block, tiler, OtherModes::kKept);
}

absl::StatusOr<Layout> ZippedProduct(const Layout& block, const Tiler& tiler) {
  return Regroup(LogicalProduct(block, tiler), tiler, Grouping::kZipped);
}

absl::StatusOr<Layout> TiledProduct(const Layout& block, const Tiler& tiler) {
  return Regroup(LogicalProduct(block, tiler), tiler, Grouping::kTiled);
}

absl::StatusOr<Layout> FlatProduct(const Layout& block, const Tiler& tiler) {
  return Regroup(LogicalProduct(block, tiler), tiler, Grouping::kFlat);
}

absl::StatusOr<Layout> DivideExactly(const Layout& layout, const Tiler& tiler) {
  HEDDLE_ASSIGN_OR_RETURN(Layout divided, ZippedDivide(layout, tiler));
  // A divide leaves no index out, so it is enough to count.
  if (divided.size() != layout.size()) {
    return Refusal("the tile ", ToString(tiler), " does not divide the shape ",
                   ToString(layout.shape()), " exactly");
  }
  return divided;
}

absl::StatusOr<Layout> BlockedProduct(const Layout& block,
                                      const Layout& places) {
  return PairedProduct(block, places, /*block_first=*/true);
}

absl::StatusOr<Layout> RakedProduct(const Layout& block, const Layout& places) {
  return PairedProduct(block, places, /*block_first=*/false);
}

absl::StatusOr<Layout> TileToShape(const Layout& block, const Tuple& shape,
                                   const Tuple& order) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout whole, Layout::Compact(shape));
  const int rank = whole.rank();
  if (block.rank() > rank) {
    return Refusal(block, " has more modes than the shape ", ToString(shape));
  }
  const Layout padded = Padded(block, rank);
  Tuple counts;
  for (int i = 0; i < rank; ++i) {
    const int64_t wanted = whole.mode(i).size();
    const int64_t each = padded.mode(i).size();
    if (wanted % each != 0) {
      return Refusal("cannot tile ", block, " to ", ToString(shape),
                     ": in mode ", i, ", ", each, " does not divide ", wanted);
    }
    counts.Append(Tuple(wanted / each));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout places, Layout::Ordered(counts, order));
  return BlockedProduct(padded, places);
}

}  // namespace heddle::layout
