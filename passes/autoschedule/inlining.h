// Whether a func is recomputed at each use, kept in registers or stored.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_INLINING_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_INLINING_H_

#include <optional>

#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

// The node's consumers have been settled, and its inputs have not.
Node::Home ChooseHome(const Graph& graph, const Node& node);

// By the cost model alone, for a func with no updates.
bool IsCheaperInlined(const Graph& graph, const Node& node);

// If the node is a product that one step reads point by point: the axes of
// that step that are its rows and columns.
std::optional<Product> HostTile(const Graph& graph, const Node& node);

// How often an inlined use is evaluated, for each point of its step. Unrolled
// copies share it, and a loop that it does not depend on hoists it.
double ShareOfPoints(const Graph& graph, const Use& use);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_INLINING_H_
