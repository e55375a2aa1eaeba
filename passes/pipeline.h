// The passes that every backend shares.

#ifndef HEDDLE_PASSES_PIPELINE_H_
#define HEDDLE_PASSES_PIPELINE_H_

#include <vector>

#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"

namespace heddle {

// From the result of Lower() to what a backend takes: a function that checks
// its own arguments, accesses only pointers, and has only serial and parallel
// loops.
std::vector<Pass> StandardPipeline();

// Whether a backend can take the function as it is.
bool IsLowered(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_PIPELINE_H_
