// Removes what no result depends on.

#ifndef HEDDLE_PASSES_LOOP_DEAD_CODE_H_
#define HEDDLE_PASSES_LOOP_DEAD_CODE_H_

#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

// The variables that the buffer map refers to, whose Lets must stay.
std::vector<Expr> BufferMapVars(const Function& function);

// Removes unused lets, allocations that are never read along with their stores,
// and loops and ifs with nothing in them.
void RemoveDeadCode(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_DEAD_CODE_H_
