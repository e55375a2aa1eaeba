// Outputs and temps start as zeros. This finds where nobody can tell.

#ifndef HEDDLE_PASSES_ANALYSIS_DEAD_FILLS_H_
#define HEDDLE_PASSES_ANALYSIS_DEAD_FILLS_H_

#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle {

// The symbols of the outputs and temps whose first zeros are never read and,
// for an output, are all overwritten. `kernel` comes from WithRanges.
std::vector<Expr> DeadFills(const Kernel& kernel);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_DEAD_FILLS_H_
