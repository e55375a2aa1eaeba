// The piece of a step that one task, or one block, computes.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_TILE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_TILE_H_

#include <cstdint>
#include <vector>

#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"

namespace heddle::autoschedule {

// Counts among the step's OuterAxes.
struct Tile {
  int position = -1;   // Of the axis that is cut; none if it is -1.
  int outside = 0;     // A tile has one point of this many leading axes.
  int64_t height = 0;  // Along the axis that is cut; 0 for all of it.
  int64_t width = 0;   // Along the vector's axis, if that is cut too.
};

// For a step that computes nothing else in its loops: enough tiles to share
// among the cores, or none if the work is not worth a thread.
Tile TileAlone(const Graph& graph, const Step& step, const Shape& shape);

// On a grid, with a thread for each point. The step has an outer axis.
Tile BlockOf(const Graph& graph, const Step& step, const Shape& shape);
int64_t BlockThreads(const Model& model);

// All that the step does in one iteration of the loops that stay in place.
double OwnCost(const Step& step, const Shape& shape);

// Whether its vector loop is best run in full inside its ordered loops, so that
// large arrays stream by in rows.
bool Streams(const Graph& graph, const Step& step, const Shape& shape);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_TILE_H_
