// Finds the dense loads behind offsets that are not ramps. A gather costs about
// as much as a scalar load for each lane, and image edges and upsampling would
// be full of them.
//
//   a[clamp(ramp, lo, hi)]  =>  select(ramp < lo, a[lo],
//                                      select(hi < ramp, a[hi], a[ramp if ..]))
//   a[ramp(2 * q, 1, 4) / 2]  =>  shuffle(a[ramp(q, 1, 2)], 0, 0, 1, 1)

#ifndef HEDDLE_PASSES_LOOP_VECTOR_ACCESS_H_
#define HEDDLE_PASSES_LOOP_VECTOR_ACCESS_H_

#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

// The vector `offsets` as a ramp if it is one, or else as a broadcast base plus
// the part that varies, which is the form that gathers and scatters take.
Expr NormalizeOffsets(Expr offsets, Simplifier& simplifier);

// Loads the lanes of `mask`, and touches no element that they do not. Unless
// the result is itself a Load, its other lanes hold anything.
Expr LoadLanes(Expr pointer, Scalar element, Expr offsets, Expr mask,
               Simplifier& simplifier);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_VECTOR_ACCESS_H_
