// Takes one top-level statement apart, so that each func has its updates alone:
//
//   for k in 0..K {              f:       for k in 0..K { let v = a[k]
//     let v = a[k]                                        f[i] += v }
//     f[i] += v           =>
//     out[k] = 1                 arrays:  for k in 0..K { out[k] = 1 }
//   }

#ifndef HEDDLE_FRONTEND_SLICE_H_
#define HEDDLE_FRONTEND_SLICE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"

namespace heddle::frontend {

struct Slices {
  struct FuncUpdate {
    Expr symbol;  // The func's first.
    Update update;
  };

  std::vector<FuncUpdate> updates;
  kernel::Body rest;  // What is no update: one statement, or none.
};

// `pure` holds, by the first target of each update, the variables of its pure
// dimensions, as in Update. Updates of a tuple have all its symbols, in order.
// Fails if the parts depend on each other, or break the rules of pure
// dimensions.
absl::StatusOr<Slices> Slice(kernel::Statement statement,
                             const ExprMap<std::vector<Expr>>& pure);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_SLICE_H_
