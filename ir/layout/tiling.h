// Divides, which cut a layout into tiles, and products, which repeat one.

#ifndef HEDDLE_IR_LAYOUT_TILING_H_
#define HEDDLE_IR_LAYOUT_TILING_H_

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// (in the tile, which tile). Law: R = layout o (tile, Complement(tile, size)),
// and every index of `layout` is in some tile. The last tiles may hang over the
// end. Refused if the tiles would leave an index out, or the composition is.
absl::StatusOr<Layout> LogicalDivide(const Layout& layout, const Layout& tile);

// (in the block, which copy). Law: mode 0 is `block`, and mode 1 has the shape
// of `places`. Copy c lies at the offset number places(c) of the block's
// endless complement, so copies with different numbers do not overlap.
absl::StatusOr<Layout> LogicalProduct(const Layout& block,
                                      const Layout& places);

// The same, mode by mode. Law: these differ only in how they group the modes.
// For a tiler <M,N> and a layout of rank 3:
//
//   logical  ((M, rest M), (N, rest N), L)
//   zipped   ((M, N), (rest M, rest N, L))
//   tiled    ((M, N), rest M, rest N, L)
//   flat     (M, N, rest M, rest N, L)
absl::StatusOr<Layout> LogicalDivide(const Layout& layout, const Tiler& tiler);
absl::StatusOr<Layout> ZippedDivide(const Layout& layout, const Tiler& tiler);
absl::StatusOr<Layout> TiledDivide(const Layout& layout, const Tiler& tiler);
absl::StatusOr<Layout> FlatDivide(const Layout& layout, const Tiler& tiler);
absl::StatusOr<Layout> LogicalProduct(const Layout& block, const Tiler& tiler);
absl::StatusOr<Layout> ZippedProduct(const Layout& block, const Tiler& tiler);
absl::StatusOr<Layout> TiledProduct(const Layout& block, const Tiler& tiler);
absl::StatusOr<Layout> FlatProduct(const Layout& block, const Tiler& tiler);

// ZippedDivide, refused unless each index is in exactly one tile and no tile
// hangs over.
absl::StatusOr<Layout> DivideExactly(const Layout& layout, const Tiler& tiler);

// Law: the logical product, with mode i of the block paired with mode i of the
// copies: the block's first if blocked, and second if raked.
absl::StatusOr<Layout> BlockedProduct(const Layout& block,
                                      const Layout& places);
absl::StatusOr<Layout> RakedProduct(const Layout& block, const Layout& places);

// Law: a blocked product whose modes have the sizes of those of `shape`, with
// the copies in `order`, as for Layout::Ordered. Refused unless the block's
// modes divide those sizes.
absl::StatusOr<Layout> TileToShape(const Layout& block, const Tuple& shape,
                                   const Tuple& order = Tuple(0));

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_TILING_H_
