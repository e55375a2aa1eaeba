// Who reads whom among a loop tree's funcs and stages.

#ifndef HEDDLE_PASSES_SCHEDULE_FUNC_GRAPH_H_
#define HEDDLE_PASSES_SCHEDULE_FUNC_GRAPH_H_

#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "heddle/ir/kernel.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// Every expression that is evaluated, targets among them.
void ForEachExpr(kernel::Body& body, absl::FunctionRef<void(Expr&)> visit);
void ForEachExpr(Func& func, absl::FunctionRef<void(Expr&)> visit);

// Answers stay true until a directive changes what some stage reads.
class FuncGraph {
 public:
  explicit FuncGraph(const LoopTree& tree) : tree_(tree) {}

  // The arrays and other funcs that `producer` reads itself.
  const std::vector<Expr>& Inputs(const Producer& producer);

  // The funcs that `stages` need, directly or not, each before its consumers.
  std::vector<Producer*> Upstream(std::span<Stage* const> stages);

  // The arrays that some statement writes and that `producer` needs.
  const std::vector<Expr>& WritableInputs(const Producer& producer);

 private:
  const LoopTree& tree_;
  // Deques, so that answers stay where they are.
  std::deque<std::vector<Expr>> lists_;
  absl::flat_hash_map<const Producer*, std::vector<Expr>*> inputs_;
  absl::flat_hash_map<const Producer*, const std::vector<Expr>*> writable_;
};

// The kernel's own stages, without those of funcs that have joined them.
std::vector<Stage*> Statements(const LoopTree& tree);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_FUNC_GRAPH_H_
