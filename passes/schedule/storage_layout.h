// The `layout` and `swizzle` directives, and what the other storage directives
// do to a func that has a layout.
//
// A layout gives every stride, so it replaces the order, blocks and padding
// from before it. Those that follow edit it: sorted by stride, its digits are
// like the axes of an ordinary buffer, each with room for at least its extent.

#ifndef HEDDLE_PASSES_SCHEDULE_STORAGE_LAYOUT_H_
#define HEDDLE_PASSES_SCHEDULE_STORAGE_LAYOUT_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

absl::Status SetLayout(Editor& editor, Producer& producer);
absl::Status SetSwizzle(Editor& editor, Producer& producer);

// These three do nothing to a func with no layout.

// The digits of `axes`, outermost first, trade the places that they held.
absl::Status ReorderLayout(Editor& editor, Producer& producer,
                           std::span<const std::string> axes);
// Names the two parts of an axis. Nothing moves, unless a last block needs
// room.
absl::Status SplitLayout(Editor& editor, Producer& producer,
                         const std::string& axis, const std::string& outer,
                         const std::string& inner, int64_t factor);
// Rounds an axis's room up to `multiple`, and adds `extra`, in whole blocks.
absl::Status PadLayout(Editor& editor, Producer& producer,
                       const std::string& axis, int64_t multiple,
                       int64_t extra);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_STORAGE_LAYOUT_H_
