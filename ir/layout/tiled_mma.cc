#include "heddle/ir/layout/tiled_mma.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/tiling.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

absl::StatusOr<Layout> DivideBy(const Layout& layout, int64_t first,
                                int64_t second) {
  HEDDLE_ASSIGN_OR_RETURN(const Tiler tiler,
                          TilerOf(Tuple::Of({{first, second}})));
  return DivideExactly(layout, tiler);
}

}  // namespace

absl::StatusOr<TiledMma> TiledMma::Make(const MmaAtom& atom,
                                        const Layout& groups,
                                        const Tiler& tile) {
  if (groups.rank() > 3 || !IsPermutation(groups)) {
    return Refusal(groups, " must number the groups of threads in M, N and K, ",
                   "each once from 0 up");
  }
  if (tile.rank() > 3 || tile.depth() > 1) {
    return Refusal("the tile ", ToString(tile),
                   " may have only a mode each for M, N and K");
  }
  TiledMma mma;
  mma.atom_ = atom;
  mma.groups_ = Padded(groups, 3);
  HEDDLE_RETURN_IF_ERROR(
      Layout::Compact(Tuple::Of({{atom.threads(), groups.size()}})).status());
  for (int axis = 0; axis < 3; ++axis) {
    HEDDLE_ASSIGN_OR_RETURN(
        const Layout covered,
        Layout::Compact(
            Tuple::Of({{atom.shape[axis], mma.groups_.mode(axis).size()}})));
    const std::optional<Layout> given =
        axis < tile.rank() ? tile.mode(axis).front() : std::nullopt;
    const Layout& own = mma.tile_[axis] = given.value_or(Coalesce(covered));
    if (own.size() % covered.size() != 0 || !IsPermutation(own)) {
      return Refusal("in ", std::string(1, "MNK"[axis]), ", the tile ", own,
                     " must run once through a multiple of ", covered.size(),
                     " indices");
    }
  }
  // The layouts of the tile itself must exist.
  for (const Operand operand : {Operand::kA, Operand::kB, Operand::kC}) {
    HEDDLE_RETURN_IF_ERROR(mma.ThreadValues(operand).status());
  }
  return mma;
}

Tuple TiledMma::TileShape(Operand operand) const {
  const auto [row, column] = AxesOf(operand);
  return Tuple::Of({{tile_[row].size(), tile_[column].size()}});
}

absl::StatusOr<Layout> TiledMma::Partition(Operand operand,
                                           const Layout& data) const {
  const auto [row, column] = AxesOf(operand);
  const std::optional<Layout> tiles[] = {tile_[row], tile_[column]};
  const Tiler tiler = Tiler::Of(tiles);
  HEDDLE_RETURN_IF_ERROR(DivideExactly(data, tiler).status());
  HEDDLE_ASSIGN_OR_RETURN(const Layout permuted, LogicalDivide(data, tiler));
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout by_atom,
      DivideBy(permuted, atom_.shape[row], atom_.shape[column]));
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout fragment,
      Composition(by_atom.mode(0), atom_.fragment(operand).layout));
  HEDDLE_ASSIGN_OR_RETURN(const Layout by_group,
                          DivideBy(by_atom.mode(1), groups_.mode(row).size(),
                                   groups_.mode(column).size()));

  // Groups that differ only in the third axis hold the same elements.
  Nested<Digit> grid;
  for (int axis = 0; axis < 3; ++axis) {
    grid.Append(axis == row || axis == column
                    ? by_group.tree().mode(0).mode(axis == row ? 0 : 1)
                    : Nested<Digit>({groups_.mode(axis).size(), 0}));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout places, Layout::Make(std::move(grid)));
  HEDDLE_ASSIGN_OR_RETURN(const Layout group,
                          Composition(places, RightInverse(groups_)));
  HEDDLE_ASSIGN_OR_RETURN(const Layout thread,
                          Layout::Join({fragment.mode(0), group}));
  return JoinWithModes({Coalesce(thread), fragment.mode(1)}, by_group.mode(1));
}

absl::StatusOr<Layout> TiledMma::ThreadValues(Operand operand) const {
  HEDDLE_ASSIGN_OR_RETURN(const Layout tile,
                          Layout::Compact(TileShape(operand)));
  HEDDLE_ASSIGN_OR_RETURN(const Layout parts, Partition(operand, tile));
  HEDDLE_ASSIGN_OR_RETURN(const Layout rest,
                          Layout::Join({parts.mode(2), parts.mode(3)}));
  HEDDLE_ASSIGN_OR_RETURN(const Layout values,
                          Layout::Join({parts.mode(1), rest}));
  return Layout::Join({parts.mode(0), values});
}

}  // namespace heddle::layout
