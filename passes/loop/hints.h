// What the passes make of a loop's hints.

#ifndef HEDDLE_PASSES_LOOP_HINTS_H_
#define HEDDLE_PASSES_LOOP_HINTS_H_

#include "heddle/ir/function.h"

namespace heddle {

// One instruction may do all of this nest's work, so its loops keep their
// shape. A pipelined loop's atom is only for its copies.
inline bool IsInstruction(const For& loop) {
  return !loop.atom.empty() && loop.stages == 0;
}

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_HINTS_H_
