// A copy instruction, repeated over threads and values to fill a tile.

#ifndef HEDDLE_IR_LAYOUT_TILED_COPY_H_
#define HEDDLE_IR_LAYOUT_TILED_COPY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/core.h"
#include "heddle/ir/layout/tiled_mma.h"

namespace heddle::layout {

class TiledCopy {
 public:
  // `thread_values` takes (thread, value), as the atom's reference side numbers
  // them, to an index in the tile that `tiler` cuts out of the data. Refused
  // unless it fills the tile with whole instructions. Threads may share values.
  static absl::StatusOr<TiledCopy> FromThreadValues(const CopyAtom& atom,
                                                    const Layout& thread_values,
                                                    const Tiler& tiler);

  // `threads` takes a place in a grid to a thread, and `values` a place in that
  // thread's own block to a value. Each gives each number from 0 up once.
  static absl::StatusOr<TiledCopy> Make(const CopyAtom& atom,
                                        const Layout& threads,
                                        const Layout& values);

  // The copy whose (thread, value) lies at `offsets` of the first tile of
  // `data`. Refused if one of those is no offset of `data`.
  static absl::StatusOr<TiledCopy> Cotiled(const CopyAtom& atom,
                                           const Layout& offsets,
                                           const Layout& data);

  // For four warps, each with its 32 lanes of `data`, which gives addresses in
  // tensor memory.
  static absl::StatusOr<TiledCopy> ForTensorMemory(const CopyAtom& atom,
                                                   const Layout& data);

  // Moves the very values that each thread holds of an operand. The elements of
  // A and B have the MMA's width. Those of C keep the atom's, since sums are
  // often narrowed before they are stored.
  static absl::StatusOr<TiledCopy> ForOperand(const CopyAtom& atom,
                                              const TiledMma& mma,
                                              Operand operand);

  const CopyAtom& atom() const { return atom_; }
  const Layout& thread_values() const { return thread_values_; }
  const Tiler& tiler() const { return tiler_; }
  int64_t threads() const { return thread_values_.mode(0).size(); }

  // (thread, (value of one instruction, instruction)) to an index in the tile.
  const Layout& ThreadValues(Side side) const {
    return side == Side::kSource ? source_ : destination_;
  }

  // (thread, (value of one instruction, instruction), which tile...) to an
  // offset of `data`. Law: a value that the instruction moves has the same
  // coordinate in the two sides' partitions. Refused unless the tile divides
  // `data`. Whether an instruction's values lie as it needs is not checked, so
  // `data` may be a layout of coordinates.
  absl::StatusOr<Layout> Partition(Side side, const Layout& data) const;

 private:
  CopyAtom atom_;
  Layout thread_values_;
  Tiler tiler_;
  Layout source_;
  Layout destination_;
};

// One thread's part of a partition, of a copy or an MMA.
absl::StatusOr<Sliced> ThreadSlice(const Layout& partition, int64_t thread);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_TILED_COPY_H_
