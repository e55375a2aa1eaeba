// Removes the scopes and the repeated conditions that phases leave behind, for
// those who read a kernel. Unlike the simplifier, it keeps what a failed check
// skips.

#ifndef HEDDLE_PASSES_GPU_TIDY_H_
#define HEDDLE_PASSES_GPU_TIDY_H_

#include "heddle/ir/function.h"

namespace heddle::gpu {

void Tidy(Block& body);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_TIDY_H_
