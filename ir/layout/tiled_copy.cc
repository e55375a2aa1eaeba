#include "heddle/ir/layout/tiled_copy.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/numbers.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/tiling.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

// `by_atom` is ((thread, value) in an instruction, (thread, value) of those).
absl::StatusOr<Layout> SeenFrom(Side side, const CopyAtom& atom,
                                const Layout& by_atom) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout to_reference,
      Composition(RightInverse(atom.reference()), atom.end(side).layout));
  HEDDLE_ASSIGN_OR_RETURN(const Layout own,
                          Composition(by_atom.mode(0), to_reference));
  const Layout rest = by_atom.mode(1);
  HEDDLE_ASSIGN_OR_RETURN(const Layout thread,
                          Layout::Join({own.mode(0), rest.mode(0)}));
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout value,
      Layout::Join({Coalesce(own.mode(1)), Coalesce(rest.mode(1))}));
  return Layout::Join({Coalesce(thread), value});
}

absl::Status CheckRank(const Layout& thread_values) {
  return thread_values.rank() == 2
             ? absl::OkStatus()
             : Refusal(thread_values, " must have two modes: thread and value");
}

// Takes a column-major index in `shape` to its coordinate in one mode.
absl::StatusOr<Layout> Projection(const Tuple& shape, int mode) {
  int next = 0;
  return Layout::Make(shape.Map(
      [&](int64_t extent) { return Digit{extent, next++ == mode ? 1 : 0}; }));
}

}  // namespace

absl::StatusOr<TiledCopy> TiledCopy::FromThreadValues(
    const CopyAtom& atom, const Layout& thread_values, const Tiler& tiler) {
  HEDDLE_RETURN_IF_ERROR(CheckRank(thread_values));
  const int64_t threads = thread_values.mode(0).size();
  const int64_t values = thread_values.mode(1).size();
  if (threads % atom.threads() != 0 || values % atom.values() != 0) {
    return Refusal("`", atom.name, "` takes ", atom.threads(), " x ",
                   atom.values(), " threads and values of ", atom.element_bits,
                   " bits, which does not divide ", threads, " x ", values);
  }
  Tuple sizes;
  for (const auto& leaf : tiler.leaves()) {
    const std::optional<Layout>& mode = leaf.value;
    if (!mode || tiler.depth() != 1) {
      return Refusal("a copy's tiler needs one layout for each mode, unlike ",
                     ToString(tiler));
    }
    sizes.Append(Tuple(mode->size()));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout tile, Layout::Compact(sizes));
  const Layout distinct = Filter(thread_values);
  if (distinct.size() != tile.size() || !IsPermutation(distinct)) {
    return Refusal(thread_values, " does not cover the ", tile.size(),
                   " elements of the tile ", ToString(tiler), " exactly");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      const Tiler one_atom,
      TilerOf(Tuple::Of({{atom.threads(), atom.values()}})));
  HEDDLE_ASSIGN_OR_RETURN(const Layout by_atom,
                          DivideExactly(thread_values, one_atom));
  TiledCopy copy;
  copy.atom_ = atom;
  copy.thread_values_ = thread_values;
  copy.tiler_ = tiler;
  HEDDLE_ASSIGN_OR_RETURN(copy.source_, SeenFrom(Side::kSource, atom, by_atom));
  HEDDLE_ASSIGN_OR_RETURN(copy.destination_,
                          SeenFrom(Side::kDestination, atom, by_atom));
  // A reference that names one element for all threads leaves no choice.
  for (const Layout* side : {&copy.source_, &copy.destination_}) {
    if (Filter(*side).size() != tile.size()) {
      return Refusal("`", atom.name, "` cannot reach all of the tile as ",
                     thread_values, " lays it out");
    }
  }
  return copy;
}

absl::StatusOr<TiledCopy> TiledCopy::Make(const CopyAtom& atom,
                                          const Layout& threads,
                                          const Layout& values) {
  for (const Layout* numbering : {&threads, &values}) {
    if (!IsPermutation(*numbering)) {
      return Refusal(*numbering, " must number the ",
                     numbering == &threads ? "threads" : "values",
                     " once each, from 0 up");
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout owners, RakedProduct(threads, values));
  HEDDLE_ASSIGN_OR_RETURN(
      const Layout pairs,
      Layout::Compact(Tuple::Of({{threads.size(), values.size()}})));
  HEDDLE_ASSIGN_OR_RETURN(const Layout thread_values,
                          Composition(RightInverse(owners), pairs));
  HEDDLE_ASSIGN_OR_RETURN(const Tiler tiler, TilerOf(ModeSizes(owners)));
  return FromThreadValues(atom, thread_values, tiler);
}

absl::StatusOr<TiledCopy> TiledCopy::Cotiled(const CopyAtom& atom,
                                             const Layout& offsets,
                                             const Layout& data) {
  HEDDLE_RETURN_IF_ERROR(CheckRank(offsets));
  HEDDLE_ASSIGN_OR_RETURN(const Layout inverse, LeftInverse(data));
  HEDDLE_ASSIGN_OR_RETURN(const Layout indices, Composition(inverse, offsets));
  const absl::StatusOr<Layout> round_trip = Composition(data, indices);
  if (indices.cosize() > data.size() || !round_trip.ok() ||
      Coalesce(*round_trip) != Coalesce(offsets)) {
    return Refusal("`", atom.name, "` would touch the offsets ", offsets,
                   ", and not all are in ", data);
  }
  // The tile holds, in each mode, the coordinates that are reached, in the
  // order that threads and values reach them.
  const Tuple shape = ModeSizes(data);
  Tiler tiler;
  for (int mode = 0, rank = data.rank(); mode < rank; ++mode) {
    HEDDLE_ASSIGN_OR_RETURN(const Layout projection, Projection(shape, mode));
    HEDDLE_ASSIGN_OR_RETURN(const Layout reached,
                            Composition(projection, indices));
    tiler.Append(Tiler(Filter(reached)));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout whole, Layout::Compact(shape));
  HEDDLE_ASSIGN_OR_RETURN(const Layout tile, Composition(whole, tiler));
  HEDDLE_ASSIGN_OR_RETURN(const Layout to_tile, LeftInverse(tile));
  HEDDLE_ASSIGN_OR_RETURN(const Layout thread_values,
                          Composition(to_tile, indices));
  return FromThreadValues(atom, thread_values, tiler);
}

absl::StatusOr<TiledCopy> TiledCopy::ForTensorMemory(const CopyAtom& atom,
                                                     const Layout& data) {
  if (!atom.bit_addresses) {
    return Refusal("`", atom.name, "` does not access tensor memory");
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout values,
                          Upcast(*atom.bit_addresses, atom.element_bits));
  const Digit warps[] = {{32, 0},
                         {4, 32 * kTensorLaneBits / atom.element_bits}};
  HEDDLE_ASSIGN_OR_RETURN(const Layout threads, Layout::Flat(warps));
  HEDDLE_ASSIGN_OR_RETURN(const Layout offsets,
                          Layout::Join({threads, Coalesce(values)}));
  return Cotiled(atom, offsets, data);
}

absl::StatusOr<TiledCopy> TiledCopy::ForOperand(const CopyAtom& atom,
                                                const TiledMma& mma,
                                                Operand operand) {
  if (mma.atom().fragment(operand).space != Space::kRegister) {
    return Refusal("`", mma.atom().name,
                   "` reads this operand from shared memory by itself");
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout thread_values,
                          mma.ThreadValues(operand));
  HEDDLE_ASSIGN_OR_RETURN(const Tiler tiler, TilerOf(mma.TileShape(operand)));
  if (operand == Operand::kC) {
    return FromThreadValues(atom, thread_values, tiler);
  }
  // A PTX type ends in its width.
  const std::string_view type = mma.atom().fragment(operand).type;
  int64_t bits = 0;
  ABSL_CHECK(
      absl::SimpleAtoi(type.substr(type.find_first_of("123456789")), &bits));
  HEDDLE_ASSIGN_OR_RETURN(const CopyAtom recast, atom.WithElementBits(bits));
  return FromThreadValues(recast, thread_values, tiler);
}

absl::StatusOr<Layout> TiledCopy::Partition(Side side,
                                            const Layout& data) const {
  HEDDLE_ASSIGN_OR_RETURN(const Layout tiles, DivideExactly(data, tiler_));
  HEDDLE_ASSIGN_OR_RETURN(const Layout first,
                          Composition(tiles.mode(0), ThreadValues(side)));
  return JoinWithModes({first.mode(0), first.mode(1)}, tiles.mode(1));
}

absl::StatusOr<Sliced> ThreadSlice(const Layout& partition, int64_t thread) {
  const int64_t threads = partition.mode(0).size();
  if (thread < 0 || thread >= threads) {
    return Refusal("there is no thread ", thread, " among ", threads);
  }
  Coordinate coordinate;
  for (int i = 0, rank = partition.rank(); i < rank; ++i) {
    coordinate.Append(
        Coordinate(i == 0 ? std::optional(thread) : std::nullopt));
  }
  return Slice(partition, coordinate);
}

}  // namespace heddle::layout
