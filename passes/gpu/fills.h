// A loop on `threads` that no block is around, as a fill with zeros is, has no
// threads to share its work until it gets a grid of its own.

#ifndef HEDDLE_PASSES_GPU_FILLS_H_
#define HEDDLE_PASSES_GPU_FILLS_H_

#include "heddle/ir/function.h"

namespace heddle::gpu {

// Whether `loop` is on `threads`, and long enough to be worth a grid.
bool IsLargeFill(const For& loop);

// Spreads a loop on `threads`, and the like ones in it, over blocks as well.
void SpreadOverGrid(For& loop);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_FILLS_H_
