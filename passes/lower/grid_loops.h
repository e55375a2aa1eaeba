// What a schedule's bindings mean on a target that runs blocks of threads.

#ifndef HEDDLE_PASSES_LOWER_GRID_LOOPS_H_
#define HEDDLE_PASSES_LOWER_GRID_LOOPS_H_

#include "heddle/ir/function.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// Makes `tree` one for such a target, before its funcs are placed. Thread loops
// become parallel, and so do the independent loops of a func that cooperates.
void PrepareForGrid(sched::LoopTree& tree);

// Gives `lowered` the kind of `loop`, and its axis if the target has a grid.
void Mark(const sched::LoopTree& tree, const sched::Loop& loop, For& lowered);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_GRID_LOOPS_H_
