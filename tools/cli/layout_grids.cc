// Fills the grids of layout_picture.h.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/layout/layout.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/cli/layout_picture.h"

namespace heddle::cli {
namespace {

using layout::Layout;
using layout::Operand;
using layout::Refusal;
using layout::Side;
using layout::Tuple;
using Grids = std::vector<Grid>;

// Threads may share elements, so there can be more pairs than cells.
constexpr int64_t kMostPairs = 1 << 22;

absl::StatusOr<Grid> EmptyGrid(std::string title, const Layout& shape) {
  if (shape.size() > kMostCells) {
    return Refusal("cannot draw ", shape.size(), " elements: the limit is ",
                   kMostCells, "\nhelp: draw a part, such as ",
                   "`composition(..., (16,16))`");
  }
  const int64_t rows = shape.rank() == 1 ? 1 : shape.mode(0).size();
  return Grid{.title = std::move(title),
              .rows = rows,
              .columns = shape.size() / rows,
              .cells = std::vector<Grid::Cell>(shape.size())};
}

absl::StatusOr<Grid> Offsets(const layout::SwizzledLayout& offsets) {
  HEDDLE_ASSIGN_OR_RETURN(Grid grid,
                          EmptyGrid(ToString(offsets), offsets.layout()));
  for (int64_t i = 0; i < offsets.layout().size(); ++i) {
    grid.cells[i] = {.number = offsets(i), .holders = 1};
  }
  return grid;
}

absl::StatusOr<Grid> Holders(std::string_view heading,
                             const layout::SwizzledLayout& thread_values,
                             const Tuple& tile) {
  const Layout& pairs = thread_values.layout();
  HEDDLE_ASSIGN_OR_RETURN(const Layout shape, Layout::Compact(tile));
  HEDDLE_ASSIGN_OR_RETURN(
      Grid grid,
      EmptyGrid(absl::StrCat(heading, ToString(thread_values)), shape));
  if (pairs.size() > kMostPairs) {
    return Refusal("cannot draw ", pairs.size(),
                   " pairs of thread and value: the limit is ", kMostPairs);
  }
  grid.shows_threads = true;
  const int64_t threads = pairs.mode(0).size();
  for (int64_t thread = 0; thread < threads; ++thread) {
    for (int64_t value = 0; value < pairs.size() / threads; ++value) {
      const int64_t index = thread_values(thread + threads * value);
      if (index < 0 || index >= shape.size()) {
        return Refusal("value ", value, " of thread ", thread, " is at index ",
                       index, ", outside the tile ", ToString(tile));
      }
      Grid::Cell& cell = grid.cells[index];
      cell = cell.holders == 0 ? Grid::Cell{thread, value, 1}
                               : Grid::Cell{cell.number, cell.value, 2};
    }
  }
  return grid;
}

absl::StatusOr<Grids> Operands(const absl::StatusOr<layout::TiledMma>& mma) {
  HEDDLE_RETURN_IF_ERROR(mma.status());
  Grids grids;
  for (const auto& [operand, heading] :
       {std::pair(Operand::kA, "A, M x K: "),
        std::pair(Operand::kB, "B, N x K: "),
        std::pair(Operand::kC, "C, M x N: ")}) {
    HEDDLE_ASSIGN_OR_RETURN(const Layout pairs, mma->ThreadValues(operand));
    HEDDLE_ASSIGN_OR_RETURN(grids.emplace_back(),
                            Holders(heading, pairs, mma->TileShape(operand)));
  }
  return grids;
}

absl::StatusOr<Grids> Sides(const Layout& source, const Layout& destination,
                            const Tuple& tile) {
  Grids grids(2);
  HEDDLE_ASSIGN_OR_RETURN(grids[0], Holders("source: ", source, tile));
  HEDDLE_ASSIGN_OR_RETURN(grids[1],
                          Holders("destination: ", destination, tile));
  return grids;
}

// A tiler may permute its modes, so the cells are the data's, not the tile's.
absl::StatusOr<Grids> Sides(const layout::TiledCopy& copy) {
  Tuple extents;
  for (const auto& leaf : copy.tiler().leaves()) {
    extents.Append(Tuple(leaf.value.value_or(Layout()).cosize()));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout data, Layout::Compact(extents));
  HEDDLE_ASSIGN_OR_RETURN(const Layout tile, Composition(data, copy.tiler()));
  HEDDLE_ASSIGN_OR_RETURN(const Layout source,
                          Composition(tile, copy.ThreadValues(Side::kSource)));
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout destination,
      Composition(tile, copy.ThreadValues(Side::kDestination)));
  return Sides(source, destination, extents);
}

// An atom's tile has no shape, so it gets rows: each is what one thread has, on
// the side that is not the reference.
absl::StatusOr<Grids> Sides(const layout::CopyAtom& atom) {
  const Side other =
      atom.reference_side == Side::kSource ? Side::kDestination : Side::kSource;
  const int64_t length = atom.end(other).layout.mode(1).size();
  const int64_t rows = atom.reference().cosize() / length;
  const layout::Digit by_rows[] = {{length, rows}, {rows, 1}};
  HEDDLE_ASSIGN_OR_RETURN(const Layout cells, Layout::Flat(by_rows));
  HEDDLE_ASSIGN_OR_RETURN(const Layout source,
                          Composition(cells, atom.source.layout));
  HEDDLE_ASSIGN_OR_RETURN(const Layout destination,
                          Composition(cells, atom.destination.layout));
  return Sides(source, destination, Tuple::Of({{rows, length}}));
}

}  // namespace

absl::StatusOr<Grids> GridsOf(const layout::Value& value,
                              const std::optional<Tuple>& tile) {
  // A lone number is far likelier a result than a shape.
  const std::optional<Tuple> shape = AsTuple(value);
  if (const auto as_layout = AsLayout(value);
      as_layout && (!shape || shape->depth() > 0)) {
    HEDDLE_ASSIGN_OR_RETURN(const layout::SwizzledLayout offsets, *as_layout);
    HEDDLE_ASSIGN_OR_RETURN(
        Grid grid, tile ? Holders("", offsets, *tile) : Offsets(offsets));
    return Grids{std::move(grid)};
  }
  if (tile) {
    return Refusal("`--tile` goes with a layout, not ", KindOf(value));
  }
  if (const auto* atom = std::get_if<layout::MmaAtom>(&value)) {
    return Operands(layout::TiledMma::Make(*atom, Layout()));
  }
  if (const auto* mma = std::get_if<layout::TiledMma>(&value)) {
    return Operands(*mma);
  }
  if (const auto* atom = std::get_if<layout::CopyAtom>(&value)) {
    return Sides(*atom);
  }
  if (const auto* copy = std::get_if<layout::TiledCopy>(&value)) {
    return Sides(*copy);
  }
  return Refusal("cannot draw ", KindOf(value),
                 ": only a layout, an atom, a tiled copy or a tiled MMA");
}

}  // namespace heddle::cli
