// Changes of a loop's variable, and the bounds that they start from.

#ifndef HEDDLE_PASSES_SCHEDULE_REINDEX_H_
#define HEDDLE_PASSES_SCHEDULE_REINDEX_H_

#include <span>
#include <string>
#include <vector>

#include "heddle/passes/schedule/loop_tree.h"
#include "heddle/passes/schedule/scan.h"

namespace heddle::sched {

// The constraints of `stage` that decide where `loop` runs.
std::vector<Expr> ConstraintsOn(const Stage& stage, const Loop* loop);

// Bounds that hold `loop` for all its stages, whatever the loops `ignored` are
// at. Where the loop has constraints of its own, inner loops do not tighten
// them, so that a split counts from the value that the user wrote.
LoopBounds BoundsOf(const LoopTree& tree, Loop* loop,
                    std::span<Loop* const> ignored = {});

// Adds to each stage in the last of `loops` what its constraints imply without
// those loops, which are about to hide in arithmetic that is not linear.
void KeepImplications(std::span<Loop* const> loops);

// Replaces the variables of the loops `from` by `values`, in the stages of the
// first of them. The stages that used them get `constraints`, and the variables
// `to` in their place among a reduction's loops.
void Reindex(std::span<Loop* const> from, std::span<const Expr> values,
             std::span<const Expr> to, std::span<const Expr> constraints);

// Gives `loop` a variable that is its own value and, unless `name` is empty, a
// name that all its stages share.
void Rename(Loop* loop, Expr var, const std::string& name);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_REINDEX_H_
