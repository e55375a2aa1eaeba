// The catalogue of directives. Each applies the editor's current one.

#ifndef HEDDLE_PASSES_SCHEDULE_DIRECTIVES_H_
#define HEDDLE_PASSES_SCHEDULE_DIRECTIVES_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// split.cc: one loop becomes two.
absl::Status ApplySplit(Editor& editor);
absl::Status ApplyTile(Editor& editor);
absl::Status ApplySplitAt(Editor& editor);

// reorder.cc: the same points in other loops.
absl::Status ApplyReorder(Editor& editor);
absl::Status ApplyFuse(Editor& editor);
absl::Status ApplySkew(Editor& editor);
absl::Status ApplyShift(Editor& editor);

// mark.cc: how a loop runs.
absl::Status ApplyLoopKind(Editor& editor);  // vectorize, unroll, parallel
absl::Status ApplyBind(Editor& editor);
absl::Status ApplyGpuTile(Editor& editor);
absl::Status ApplyAtomic(Editor& editor);
absl::Status ApplyPrefetch(Editor& editor);
absl::Status ApplyPipeline(Editor& editor);

// tensorize.cc and copy_with.cc: loops in the tiles of an instruction.
absl::Status ApplyTensorize(Editor& editor);
absl::Status ApplyCopyWith(Editor& editor);

// share.cc: which stages share loops.
absl::Status ApplyComputeWith(Editor& editor);
absl::Status ApplyFission(Editor& editor);

// storage.cc: notes on a func, for placement and lowering to act on.
absl::Status ApplyPlacement(Editor& editor);
absl::Status ApplyStorage(Editor& editor);

// wrap.cc: new funcs between a func and its consumers.
absl::Status ApplyIn(Editor& editor);
absl::Status ApplyCloneIn(Editor& editor);

// cache_write.cc and rfactor.cc: new funcs that take over a stage's work.
absl::Status ApplyCacheWrite(Editor& editor);
absl::Status ApplyRfactor(Editor& editor);

// The steps that several directives are made of.

// `loop` becomes the outer of the two, and the inner is returned.
absl::StatusOr<Loop*> Split(Editor& editor, Loop* loop,
                            const std::string& outer, const std::string& inner,
                            int64_t factor);
// Says how `loop` runs, or refuses if its iterations are not independent
// enough.
absl::Status Mark(Editor& editor, Loop* loop, LoopKind kind, std::string axis);
// The loops trade the places that they hold around `stage`.
absl::Status Reorder(Editor& editor, Stage& stage,
                     std::span<Loop* const> loops);
// Refuses unless each of `names` is free once the loops `replaced` are gone.
absl::Status CheckNewLoopNames(const Stage& stage, std::span<const Term> names,
                               std::span<Loop* const> replaced);
// Gives the directive's result name to a new func, or refuses if it is taken.
absl::Status NameResult(Editor& editor, Producer& producer);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_DIRECTIVES_H_
