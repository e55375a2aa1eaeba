// The loops that stay in place: those that several statements share, and those
// that order the ones inside them.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_SHARED_LOOPS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_SHARED_LOOPS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/groups.h"

namespace heddle::autoschedule {

// What has become of the loops around a step.
enum class Enclosure : uint8_t {
  kSerial,
  kParallel,  // So it needs no threads of its own.
  kFinished,  // Vectors or a grid's threads run them, so its own loops stay.
};

// Runs them in parallel, or as vectors, where the dependence test allows and it
// pays. The result is by step.
std::vector<Enclosure> ScheduleSharedLoops(const Graph& graph,
                                           std::span<const Shape> shapes,
                                           std::span<const Group> groups,
                                           Draft& draft);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_SHARED_LOOPS_H_
