// A matrix instruction, repeated over warps and values to fill a larger tile.

#ifndef HEDDLE_IR_LAYOUT_TILED_MMA_H_
#define HEDDLE_IR_LAYOUT_TILED_MMA_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

class TiledMma {
 public:
  // `groups` takes a place in M, N and K to the number of the group of threads
  // that works there, and must give each number from 0 up once. `tile` has a
  // mode for each of M, N and K: a multiple of what the groups cover, a layout
  // that permutes such a range, or `_` for just what they cover.
  static absl::StatusOr<TiledMma> Make(const MmaAtom& atom,
                                       const Layout& groups,
                                       const Tiler& tile = Tiler(std::nullopt));

  const MmaAtom& atom() const { return atom_; }
  const Layout& groups() const { return groups_; }  // Of rank 3.
  const Layout& tile(int axis) const { return tile_[axis]; }
  int64_t threads() const { return atom_.threads() * groups_.size(); }
  Tuple TileShape(Operand operand) const;

  // (thread, value of one instruction, rest of mode 0, rest of mode 1, other
  // modes...) to an offset of `data`, whose first modes are the operand's two.
  // Law: the instructions of all groups, at all the rest's coordinates, make
  // each product A[m, k] * B[n, k] once, and add it to C[m, n].
  // Refused unless the tile divides `data`.
  absl::StatusOr<Layout> Partition(Operand operand, const Layout& data) const;

  // (thread, value) to a column-major index in the operand's tile.
  absl::StatusOr<Layout> ThreadValues(Operand operand) const;

 private:
  MmaAtom atom_;
  Layout groups_;
  std::array<Layout, 3> tile_;
};

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_TILED_MMA_H_
