// A walk from the leaves up that needs no stack, for graphs of any depth.

#ifndef HEDDLE_IR_POST_ORDER_H_
#define HEDDLE_IR_POST_ORDER_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

// Sets `results[e] = compute(e)` for each node of `root` that has no result
// yet, left to right, and each after its operands. `results` is a map by Expr.
template <typename Map, typename Compute>
void ComputeBottomUp(Expr root, Map& results, const Compute& compute) {
  // Nodes, and how many of their operands have been entered.
  std::vector<std::pair<Expr, size_t>> path;
  auto enter = [&](Expr e) {
    if (!results.contains(e)) {
      path.emplace_back(e, 0);
    }
  };
  for (enter(root); !path.empty();) {
    auto& [e, entered] = path.back();
    if (entered < e.operands().size()) {
      enter(e.operands()[entered++]);
    } else {
      results.emplace(e, compute(e));
      path.pop_back();
    }
  }
}

}  // namespace heddle

#endif  // HEDDLE_IR_POST_ORDER_H_
