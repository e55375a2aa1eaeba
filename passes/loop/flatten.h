// Applies each buffer's storage map, so that what follows sees only pointers
// and offsets.
//
//   allocate t: f32[y0 +: 8, W] strides [W, 1]        allocate t: *f32
//   t[y, x] = a[y, x - 1] + a[y, x + 1]         =>    t[(y - y0) * W + x] =
//                                                       a[y * s + x - 1] +
//                                                       a[y * s + x + 1]
//
// An offset's terms run from the outermost variable to the innermost, with the
// constant last. Each prefix of the sum can then leave the loops that it does
// not depend on, and neighbouring accesses share an address register.
//
// A swizzle keeps runs of 2^base elements together, so it is applied to the
// number of the run, and the place in the run is added afterwards. Lanes that
// share a run are then still a ramp.

#ifndef HEDDLE_PASSES_LOOP_FLATTEN_H_
#define HEDDLE_PASSES_LOOP_FLATTEN_H_

#include "heddle/ir/function.h"

namespace heddle {

// Comes after UnpackHandles, whose strides and pointers are unused until now.
// The parameters keep their shapes, which callers need.
void FlattenBuffers(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_FLATTEN_H_
