// Gives the interior of a loop its own copy of the body, with no clamp, mask,
// border select, wrap-around or tail in it.
//
//   for x in 0..W {                          for x in 0..lo { as before }
//     b[x] = a[max(x - 1, 0)] +      =>      for x in lo..hi {
//            a[min(x + 1, W - 1)]              b[x] = a[x - 1] + a[x + 1]
//   }                                        }
//                                            for x in hi..W { as before }
//
// Only the innermost long loop is split, so code grows at most threefold.
// Vector, unrolled and short serial loops count as part of its body, and the
// interior holds for all their iterations. A parallel or fused loop chooses
// between the two bodies with an If, and so does a vector loop's tail that is
// in no such loop. In a fused loop's interior a vector stays in one row, so its
// accesses are dense. On a grid, a nest of thread loops chooses, so that all of
// a block's threads take the same path. A pipelined loop is split whatever it
// holds, and only its interior stays pipelined.

#ifndef HEDDLE_PASSES_LOOP_PARTITION_H_
#define HEDDLE_PASSES_LOOP_PARTITION_H_

#include "heddle/ir/function.h"

namespace heddle {

// Comes before unrolling, flattening and vectorizing, with SimplifyFunction on
// both sides.
void PartitionLoops(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_PARTITION_H_
