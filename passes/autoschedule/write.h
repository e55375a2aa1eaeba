// Turns the groups into directives.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_WRITE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_WRITE_H_

#include <span>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/groups.h"

namespace heddle::autoschedule {

// Only says which funcs are stored, at root.
void WritePlacements(const Graph& graph, Draft& draft);

// `shapes` are by step.
void WriteGroups(const Graph& graph, std::span<const Shape> shapes,
                 std::span<const Group> groups, Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_WRITE_H_
