// Turns a condition on a loop's variable into bounds for the loop.

#ifndef HEDDLE_PASSES_ANALYSIS_SOLVE_H_
#define HEDDLE_PASSES_ANALYSIS_SOLVE_H_

#include <functional>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

// The values from each of `begins` to before each of `ends`, if all of
// `conditions` hold. None of them uses the variable, and none is simplified.
struct Iterations {
  std::vector<Expr> begins;
  std::vector<Expr> ends;
  std::vector<Expr> conditions;
};

// The values of the i64 `var` where `condition` holds, or none if they cannot
// be written so. Given `prefer`, it may be only some of them: of alternatives,
// such as the two sides of an `or`, one that is preferred stands for both.
std::optional<Iterations> SolveFor(
    Expr var, Expr condition, const std::function<bool(Expr)>& prefer = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_SOLVE_H_
