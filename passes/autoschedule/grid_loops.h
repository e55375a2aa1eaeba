// The loop directives of one step on a grid.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_GRID_LOOPS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_GRID_LOOPS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"

namespace heddle::autoschedule {

// Fuses `loops`, if there are any, onto that axis.
void BindAll(Chain& chain, const Chain::Names& loops, const char* axis);

// Returns the block loop in which a tile is computed, if it has one.
std::optional<std::string> ScheduleGridLoops(const Graph& graph,
                                             const Step& step,
                                             const Shape& shape, Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_GRID_LOOPS_H_
