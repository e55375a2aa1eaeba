// Lowers `prefetch`: at the top of each iteration, a hint for each cache line
// that a later iteration will touch.

#ifndef HEDDLE_PASSES_LOWER_PREFETCH_H_
#define HEDDLE_PASSES_LOWER_PREFETCH_H_

#include "heddle/ir/function.h"
#include "heddle/passes/lower/regions.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// Empty if the loop does not touch the symbol, if its storage does not outlive
// an iteration, or if what is touched has no bound.
Block LowerPrefetch(Regions& regions, sched::Loop* loop,
                    const sched::PrefetchHint& hint);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_PREFETCH_H_
