// Lifts an operation on two layouts to a layout and a tiler.

#ifndef HEDDLE_IR_LAYOUT_BY_MODE_H_
#define HEDDLE_IR_LAYOUT_BY_MODE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {

// What becomes of the modes that a tiler does not reach.
enum class OtherModes : uint8_t { kKept, kDropped };

inline absl::StatusOr<Layout> ByMode(
    absl::StatusOr<Layout> (*operation)(const Layout&, const Layout&),
    const Layout& layout, const Tiler& tiler, OtherModes others) {
  if (tiler.is_leaf()) {
    const std::optional<Layout>& tile = tiler.front();
    return tile ? operation(layout, *tile) : layout;
  }
  const int rank = layout.rank();
  const int reached = tiler.rank();
  if (reached > rank) {
    return Refusal("the tiler ", ToString(tiler), " has ", reached,
                   " modes, but ", layout, " has only ", rank);
  }
  Nested<Digit> modes;
  for (int i = 0; i < reached; ++i) {
    HEDDLE_ASSIGN_OR_RETURN(const Layout mode, ByMode(operation, layout.mode(i),
                                                      tiler.mode(i), others));
    modes.Append(mode.tree());
  }
  for (int i = reached; i < rank && others == OtherModes::kKept; ++i) {
    modes.Append(layout.tree().mode(i));
  }
  return Layout::Make(std::move(modes));
}

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_BY_MODE_H_
