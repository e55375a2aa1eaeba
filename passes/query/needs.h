// Runs a kernel backwards, from the elements that are needed after it to those
// that are needed before it, with one box for each array, func and let.

#ifndef HEDDLE_PASSES_QUERY_NEEDS_H_
#define HEDDLE_PASSES_QUERY_NEEDS_H_

#include "heddle/ir/kernel.h"
#include "heddle/passes/query/box.h"
#include "heddle/passes/query/narrower.h"

namespace heddle::query {

// `shapes` has all of each array, and no entry for an empty one. `narrower`
// knows the sizes and scalars.
Boxes NeededBefore(const Kernel& kernel, const Boxes& shapes,
                   Narrower& narrower, Boxes after);

}  // namespace heddle::query

#endif  // HEDDLE_PASSES_QUERY_NEEDS_H_
