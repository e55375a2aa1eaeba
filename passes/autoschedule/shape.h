// The innermost loops of a step: which runs along vectors or a warp, and which
// are unrolled around it.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_SHAPE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_SHAPE_H_

#include <cstdint>
#include <vector>

#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

struct Shape {
  int vector = -1;    // An axis, or none.
  int64_t width = 1;  // Its lanes, which may fill several registers.
  // A free axis of which `rows` iterations go together, to share their loads or
  // to be transposed.
  int jam = -1;
  int64_t rows = 1;
  bool transposes = false;
  bool shares_loads = false;
  std::vector<int> tiny;  // Free axes that are unrolled whole.
  double cost = 0;        // Of a point.
};

// Among the axes from `first` on.
Shape ChooseShape(const Graph& graph, const Step& step, int first);

// Of a point, with vectors along that axis, or with none if it is -1.
double CostAlong(const Graph& graph, const Step& step, int axis);

// The lanes of a register of the narrowest data that runs along that axis.
int64_t LanesAlong(const Graph& graph, const Step& step, int axis);

// `shape`, for a step whose trips have been cut down to a tile's.
Shape Narrowed(const Graph& graph, const Step& step, Shape shape);

// Whether a product's panel differs along that axis, as along a batch.
bool IsBatch(const Step& step, int axis);

// The step's own free axes, but the tiny ones, in the order of its target's
// storage, with the vector's last. A product has its batches first, and its
// rows next to last.
std::vector<int> OuterAxes(const Graph& graph, const Step& step,
                           const Shape& shape);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_SHAPE_H_
