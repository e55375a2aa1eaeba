// Loop bounds from a stage's constraints, by Fourier-Motzkin elimination.
//
// Each constraint is enforced exactly once: by the bounds of its innermost loop
// if it is linear in that, and otherwise by a guard. What elimination derives
// only tightens the outer loops, so it may be dropped at will.
//
//   0 <= xi < 8, 0 <= xo,      =>   for xo in 0..(W + 7) / 8
//   8 * xo + xi < W                   for xi in 0..min(8, W - 8 * xo)

#ifndef HEDDLE_PASSES_SCHEDULE_SCAN_H_
#define HEDDLE_PASSES_SCHEDULE_SCAN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// No expression means no bound on that side.
struct LoopBounds {
  Expr begin;
  Expr end;

  bool is_bounded() const { return begin && end; }
  // Whether only a constant as large as a fused loop's caps may end it.
  bool is_endless() const { return end && end.range().min > Int128{1} << 32; }
  friend bool operator==(const LoopBounds&, const LoopBounds&) = default;
};

struct Scan {
  std::vector<Loop*> loops;  // Outermost first.
  std::vector<LoopBounds> bounds;
  std::vector<Expr> guards;  // In loop variables and lets.
};

// The loops and guards that visit exactly the points where all `constraints`
// are at least 0. A let can bound only the loops that come after it.
Scan ScanLoops(const LoopTree& tree, std::vector<Loop*> loops,
               std::span<const Expr> constraints);

// What a stage's loops need of it.
struct StageScan {
  // The loops outside its reduction, then the others that are not the
  // reduction's: where its start and finish run. All, if it has no reduction.
  Scan points;
  // The loops from its reduction's outermost inward.
  Scan terms;

  // The bounds of one of the stage's loops, where its right side runs.
  LoopBounds Of(const Loop* loop) const;
};

// With `guarded`, the stage's guards take part, and tighten what they can.
StageScan ScanStage(const LoopTree& tree, const Stage& stage, bool guarded);

// What elimination makes of a constraint that is not linear in the variable.
enum class Effort : uint8_t {
  kLinear,  // Nothing.
  // What it implies over the variable's interval. That is slower, and is for a
  // loop that has no other bound, as when `j in i % 2..N step 2` leaves `i`.
  kIntervals,
};

// Consequences of `constraints` that mention none of `vars`.
std::vector<Expr> Project(std::span<const Expr> constraints,
                          std::span<const Expr> vars,
                          Effort effort = Effort::kLinear);

// The bounds that `constraints` put on `var` directly.
LoopBounds BoundsFrom(std::span<const Expr> constraints, Expr var);

// The least bounds that hold both.
LoopBounds Hull(const LoopBounds& a, const LoopBounds& b);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_SCAN_H_
