// Finds what a kernel's indices are made from.

#ifndef HEDDLE_PASSES_ANALYSIS_INDEX_INPUTS_H_
#define HEDDLE_PASSES_ANALYSIS_INDEX_INPUTS_H_

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle {

// The nodes whose values reach an index, a loop bound, a shape or a condition
// of an `if`, `where` or `assume`, directly or through lets and funcs. A float,
// a narrowing cast or an array on the way ends the search.
absl::flat_hash_set<Expr> IndexInputs(const Kernel& kernel);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_INDEX_INPUTS_H_
