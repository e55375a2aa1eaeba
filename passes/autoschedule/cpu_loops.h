// The loop directives of one step on a CPU. From the outside in: tasks, rows,
// vectors, ordered loops, unrolled loops, lanes.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_CPU_LOOPS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_CPU_LOOPS_H_

#include <optional>
#include <string>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"
#include "heddle/passes/autoschedule/tile.h"

namespace heddle::autoschedule {

struct LoopPlan {
  Tile tile;
  bool has_members = false;
  bool is_parallel = false;
  bool may_shift = true;  // Its last tile of registers may overlap another.
};

// The loops in which funcs can be computed.
struct Places {
  std::string tile;
  std::string row;
  std::string panel;      // Once for each column of register tiles.
  std::string registers;  // Once for each register tile.
};

// None if the loops could not be put in the planned order. Then they have been
// marked where they stand.
std::optional<Places> ScheduleCpuLoops(const Graph& graph, const Step& step,
                                       const Shape& shape, const LoopPlan& plan,
                                       Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_CPU_LOOPS_H_
