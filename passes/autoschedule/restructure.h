// Directives that make new stages or part shared loops. They come before all
// others, and the graph is built anew after them. Each says if it added any.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_RESTRUCTURE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_RESTRUCTURE_H_

#include <span>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/groups.h"

namespace heddle::autoschedule {

// Gives a reduction that is part of a right side a func, and so loops, of its
// own; and gives a statement the shared loops that it needs to reorder.
bool ExposeLoops(const Graph& graph, Draft& draft, const Notes& notes);

// Gives each product a func for its registers, and cuts a reduction with few
// results into tasks.
bool SplitReductions(const Graph& graph, Draft& draft, Notes& notes);

// Gives a filter of an interleaved picture a copy in planes.
bool Deinterleave(const Graph& graph, Draft& draft, Notes& notes);

// Notes the large funcs that no group took in. One with updates gets a copy, in
// whose tiles all its updates can run.
bool RevisitRoots(const Graph& graph, std::span<const Group> groups,
                  Draft& draft, Notes& notes);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_RESTRUCTURE_H_
