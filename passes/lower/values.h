// Lowers a stage's expressions: accesses become loads, reductions become loops
// ahead of the statement, and what was lazy becomes total.
//
//   select(i > 0, a[i - 1], 0)   =>   select(i > 0, load(a[i - 1] if in
//   bounds), 0)
//
// A load's mask is its own bounds, not the conditions round it, so a graph
// stays a graph. An index that must be checked gives a fault code, which
// selects pass up until it is sure to count. A statement then fails the call. A
// func may be computed at points that nobody uses, so it records the code for
// its readers.

#ifndef HEDDLE_PASSES_LOWER_VALUES_H_
#define HEDDLE_PASSES_LOWER_VALUES_H_

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/function.h"
#include "heddle/passes/lower/buffers.h"
#include "heddle/passes/lower/regions.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// The indices that each array has, with those that a temp was expanded over.
using ArrayBoxes = ExprMap<Box>;

class ValueLowering {
 public:
  // Expressions are given in real variables, and so are `stage`'s indices by
  // `real`. Statements that must come first are appended to `out`.
  ValueLowering(Regions& regions, const ArrayBoxes& arrays,
                const sched::Stage& stage, std::function<Expr(Expr)> real,
                Block& out);

  // Treats the stage as a passenger: it may be outside its points.
  void MaskEverything() { masks_all_ = true; }
  // Leaves faults for another evaluation to report.
  void IgnoreFaults() { reports_ = false; }

  // The value of `e`, which is in the stage's indices. It is used, and can
  // fail, only where `when` holds.
  Expr Lower(Expr e, Expr when = {});

  // Where the stage writes.
  struct Place {
    std::vector<Expr> indices;
    Expr mask;
  };
  Place LowerTarget();

 private:
  struct Value {
    Expr value;
    Expr fault;  // An i32 that is positive for a fault; none if there is none.
  };

  // `path` is absent where `e` is sure to be used.
  Value Visit(Expr e, Expr path);
  Value VisitLazy(Expr e, Expr path);
  Value VisitAccess(Expr e, Expr path);
  Expr VisitReduction(Expr e, Expr path);
  // The fault, if any, of checking an access whose indices are lowered.
  Expr Check(Expr access, std::span<const Expr> indices, bool is_sure);
  Expr FaultOfCall(const sched::Producer& producer,
                   std::span<const Expr> indices, Expr mask);
  Expr MaskOf(Expr access, std::span<const Expr> indices, bool is_sure) const;
  // Keeps a read that may be unused off the elements of other threads.
  Expr RaceMaskOf(Expr symbol, std::span<const Expr> indices,
                  bool is_sure) const;
  // Of the stage's own func: whether `indices` are in the part that is kept.
  Expr IsKept(std::span<const Expr> indices) const;
  void Report(Expr fault);

  Regions& regions_;
  const ArrayBoxes& arrays_;
  const sched::LoopTree& tree_;
  Context& context_;
  const sched::Stage& stage_;
  std::function<Expr(Expr)> real_;
  Block* out_;
  bool masks_all_ = false;
  bool reports_ = true;
  std::vector<Expr> own_element_;  // The target's indices, without sites.
  absl::flat_hash_map<std::pair<Expr, Expr>, Value> memo_;
  std::vector<int> codes_;  // Those that a fault may hold.
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_VALUES_H_
