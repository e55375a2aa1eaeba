// Lowers the leaves of the loop tree.
//
// A reduction is a start, its steps and a finish. Its accumulator has an
// element for each iteration of the other loops that were moved inside it, and
// for each lane of a vector loop of its own.
//
//   for k, j { c[j] = sum(e) }   =>   for j { acc[j] = 0 }
//                                     for k, j { acc[j] += e }
//                                     for j { c[j] = acc[j] }

#ifndef HEDDLE_PASSES_LOWER_STAGES_H_
#define HEDDLE_PASSES_LOWER_STAGES_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/passes/lower/accumulator.h"
#include "heddle/passes/lower/regions.h"
#include "heddle/passes/lower/values.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

class StageLowering {
 public:
  StageLowering(Regions& regions, const ArrayBoxes& arrays)
      : regions_(regions), scopes_(regions.scopes()), arrays_(arrays) {}

  // These append to `out`, where the stage's guards are known to hold.
  void Assign(const sched::Stage& stage, Block& out);
  // `guard` is what is left to test. A let is bound whether it holds or not.
  void Bind(const sched::Stage& stage, Expr guard, Block& out);

  // Before and after the outermost loop of the stage's reduction.
  void Start(const sched::Stage& stage, Block& out);
  void Finish(const sched::Stage& stage, Block& out);

 private:
  struct Running {
    Accumulator accumulator;
    // The loops inside the reduction that are not its own, as the start and
    // finish run them, and the real variables that they have there.
    std::vector<For> loops;
    ExprMap<Expr> vars;
    std::vector<sched::Loop*> expanded;
    std::vector<sched::Loop*> lanes;
    std::vector<int64_t> lane_counts;
    bool in_target = false;
  };

  ValueLowering Values(const sched::Stage& stage, Block& out);
  // For the start and finish.
  Expr Outside(const sched::Stage& stage, const Running& running, Expr e);
  // Appends the loops of the start or finish, round what `leaf` appends.
  void AtEachPoint(const sched::Stage& stage, const Running& running,
                   Block& out,
                   absl::FunctionRef<void(ValueLowering&, Block&)> leaf);
  void Step(const sched::Stage& stage, Block& out);
  void Write(const sched::Stage& stage, ValueLowering& values,
             std::vector<Expr> results, Block& out);
  bool CanLiveInTarget(const sched::Stage& stage, const Running& running) const;

  Regions& regions_;
  Scopes& scopes_;
  const ArrayBoxes& arrays_;
  absl::flat_hash_map<const sched::Stage*, std::unique_ptr<Running>> running_;
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_STAGES_H_
