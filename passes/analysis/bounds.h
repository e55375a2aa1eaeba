// Symbolic bounds on an index, as some of its variables range.

#ifndef HEDDLE_PASSES_ANALYSIS_BOUNDS_H_
#define HEDDLE_PASSES_ANALYSIS_BOUNDS_H_

#include <memory>
#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/interval.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

// Eliminates the variables that vary, newest first, so that a variable's bounds
// can cancel against older variables: j - i for j in i..N is at least 0.
//
// Bounds follow values through clamps, remainders, selects and casts. Anything
// else that varies is bounded by its Expr::range if that holds at most 2^26
// values, as a narrow type's does; a side at the limit of 32 bits or beyond
// counts as no bound. Bounds themselves never wrap, and never touch memory.
class Bounds {
 public:
  using Scope = LeafIntervals;

  Bounds(Simplifier& simplifier, Scope scope);
  ~Bounds();

  // Bounds on the scalar i64 `e` in fixed variables, simplified. They mean
  // nothing if a variable's interval is empty.
  Interval Of(Expr e);
  // The same, over only the points where `condition` holds.
  Interval Of(Expr e, Expr condition);

  // Conditions on fixed variables. The first implies that `condition` holds at
  // every point; the second follows from its holding at some point.
  Expr Always(Expr condition);
  Expr Sometimes(Expr condition);

  // The least interval that holds both.
  Interval Hull(const Interval& a, const Interval& b);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_BOUNDS_H_
