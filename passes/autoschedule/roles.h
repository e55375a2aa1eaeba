// Which of a step's loops are independent, which reduce, and which must stay
// in order.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_ROLES_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_ROLES_H_

#include <optional>

#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

// Sets the axes' roles, and `step.first`. The role of a shared loop is what it
// would be if the step had it alone.
void FindRoles(const Graph& graph, Step& step);

// Asks the dependence test whether `loop` could be of that kind where it is.
bool Allows(const sched::LoopTree& tree, sched::Loop& loop, LoopKind kind);

// Whether the element that it writes depends on data.
bool Scatters(const Step& step);

// Whether it reads the array or func that it writes, other than to combine.
bool ReadsItself(const Step& step);

// Among the axes from `first` on.
std::optional<Product> FindProduct(const Graph& graph, const Step& step,
                                   int first);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_ROLES_H_
