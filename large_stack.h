// Room for the recursion that deep expressions and long pipelines need.

#ifndef HEDDLE_LARGE_STACK_H_
#define HEDDLE_LARGE_STACK_H_

#include "absl/functional/function_ref.h"

namespace heddle {

// Runs `work` on a stack of hundreds of megabytes, which the calling thread
// keeps. Only the pages that are touched take memory. Nested calls share a
// stack.
void RunOnLargeStack(absl::FunctionRef<void()> work);

}  // namespace heddle

#endif  // HEDDLE_LARGE_STACK_H_
