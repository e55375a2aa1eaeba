// Spreads a nest's outer parallel loops over the blocks of a grid.
//
//   parallel y in 1..H on block.y {         let y = 1 + block.y
//     parallel x in 0..y on block.x {  =>   if block.x < y { let x = block.x
//
// Blocks cannot wait for each other, so this reaches only as far in as each
// loop or branch is the last statement around it, and those before it write
// nothing. A block runs the parallel loops further in by itself.

#ifndef HEDDLE_PASSES_GPU_GRID_H_
#define HEDDLE_PASSES_GPU_GRID_H_

#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/reach.h"

namespace heddle::gpu {

// Sets `blocks` and `block`. A parallel loop with no axis takes a spare one.
void MapBlocks(Nest& nest, Reach& reach);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_GRID_H_
