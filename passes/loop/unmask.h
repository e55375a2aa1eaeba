// A masked access pins a buffer to memory: an optimizer can keep it in
// registers only if every access is plain. Where a whole vector lies inside a
// small buffer, touching the spare lanes is harmless, so the tiles at an
// array's edge can be as fast as those inside.
//
//   allocate t: *f32 in register(8)       allocate t: *f32 in register(8)
//   t[r if m] = t[r if m] + v       =>    t[r] = select(m, t[r] + v, t[r])

#ifndef HEDDLE_PASSES_LOOP_UNMASK_H_
#define HEDDLE_PASSES_LOOP_UNMASK_H_

#include "heddle/ir/function.h"

namespace heddle {

// Takes a flattened function. Leaves alone the accesses that other threads may
// race with: those in a parallel loop, to a buffer from outside it.
void UnmaskLocalAccesses(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_UNMASK_H_
