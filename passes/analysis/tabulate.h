// The values of an index at all points of a small space. That answers questions
// about swizzled addresses, on which the simplifier has no hold.

#ifndef HEDDLE_PASSES_ANALYSIS_TABULATE_H_
#define HEDDLE_PASSES_ANALYSIS_TABULATE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

// `e` is a scalar i64 or bool. The first of `vars` varies fastest, and each
// runs over its range. None if `e` has another variable or a load, or if there
// are over 2^18 points.
std::optional<std::vector<int64_t>> Tabulate(Expr e,
                                             std::span<const Expr> vars);

// `vars`, and then the other variables of `e`.
std::vector<Expr> WithOthers(std::vector<Expr> vars, Expr e);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_TABULATE_H_
