// Lowering takes for granted that each argument is the array that the kernel
// declares. This pass makes the function find out for itself, so that compiled
// code is safe to call from C, and no backend has to know about shapes.
//
//   size N                          assert rank(a) == 1, "..."
//   in a: f32[N] of a               assert dtype(a) == 0x12002, "..."
//   out b: f32[N - 1] of b    =>    assert 0 <= extent(a, 0) < 2^48, "..."
//                                   let N = extent(a, 0)
//                                   ...
//                                   assert 0 <= N - 1, "..."
//                                   assert extent(b, 0) == N - 1, "..."
//                                   let b = data(b)

#ifndef HEDDLE_PASSES_LOOP_UNPACK_H_
#define HEDDLE_PASSES_LOOP_UNPACK_H_

#include "heddle/ir/function.h"

namespace heddle {

// Binds the sizes, the strides and the data pointers at the top of the body,
// and fills in the parameters' storage maps. The last dimension's stride is
// taken to be 1, as the runtime packs other tensors. A second run does nothing.
void UnpackHandles(Function& function);

// Whether the body binds the sizes and the pointers itself.
bool IsUnpacked(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_UNPACK_H_
