// What follows from one loop's kind, hints and bounds.

#ifndef HEDDLE_PASSES_LOOP_LOOPS_H_
#define HEDDLE_PASSES_LOOP_LOOPS_H_

#include <cstdint>
#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

inline bool HasMaxExtent(const For& loop) {
  return loop.kind == LoopKind::kVector || loop.kind == LoopKind::kUnrolled;
}

inline bool IsOnThreads(const For& loop) {
  return loop.axis >= GridAxis::kThreadX;
}

// Whether `stmt` is a loop on threads: on one axis of them, or on all.
bool IsLoopOnThreads(const Stmt& stmt);

// One instruction may do all of this nest's work, so its loops keep their
// shape. A pipelined loop's atom is only for its copies.
inline bool IsInstruction(const For& loop) {
  return !loop.atom.empty() && loop.stages == 0;
}

// How often a loop from `begin` to `end` runs, or at most 0 if it never does.
// Bounds that come from data may be too far apart to subtract.
Expr TripCount(Expr begin, Expr end);

// A constant bound on `end - begin`, whatever `max_extent` says.
std::optional<int64_t> MostIterations(const For& loop, Simplifier& simplifier);

// Tells `simplifier` that the loop's variable is within its bounds.
void AssumeInside(const For& loop, Simplifier& simplifier);

// Written IR may break its promise of `max_extent`. A pass that sharpens the
// bounds until that shows must still leave a loop that verifies.
void HoldToMaxExtent(For& loop);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_LOOPS_H_
