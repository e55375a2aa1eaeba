// Products on a CPU: a tile of accumulators in registers, fed from a packed
// copy of the factor that varies along its columns.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_CPU_PRODUCTS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_CPU_PRODUCTS_H_

#include "heddle/passes/autoschedule/cpu_loops.h"
#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

// Schedules `host`, its accumulators and their panels. One pass of its loops
// has `rows` that share a panel. `is_local` says, by node, whether a func is
// computed in another's loops.
std::optional<Places> ScheduleCpuProduct(const Graph& graph, const Step& host,
                                         const Shape& shape, LoopPlan plan,
                                         double rows,
                                         const std::vector<bool>& is_local,
                                         Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_CPU_PRODUCTS_H_
