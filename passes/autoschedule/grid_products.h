// Products on a grid: a block takes a tile of the result, and brings slabs of
// the factors through shared memory, to its tensor cores if they suit.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_GRID_PRODUCTS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_GRID_PRODUCTS_H_

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"

namespace heddle::autoschedule {

// Schedules `host`, its accumulators and their slabs; or, if it says no, none.
bool ScheduleGridProduct(const Graph& graph, const Step& host,
                         const Shape& shape, Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_GRID_PRODUCTS_H_
