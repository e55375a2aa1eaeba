// Decides whether conditions on integers can all hold, on isl.

#ifndef HEDDLE_IR_SETS_SOLVER_H_
#define HEDDLE_IR_SETS_SOLVER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

struct Solution {
  enum class Kind : uint8_t {
    kNone,     // Proved: the conditions never hold together.
    kFound,    // `values` satisfies them, as far as they are quasi-affine.
    kUnknown,  // The operation budget ran out.
  };

  Kind kind = Kind::kUnknown;
  // For kFound: whether every part was quasi-affine, so the point is real.
  bool exact = false;
  std::vector<int64_t> values;  // Of the expressions that were asked for.
};

// Quasi-affine parts that cannot wrap are read exactly: sums, constant
// multiples, quotients and remainders, min, max, abs, select, comparisons and
// logic. Any other node is an unknown within its range, the same wherever it
// appears, and so is each variable.
class Solver {
 public:
  // What one question may take. A unit is one of isl's operations on a small
  // problem; on a large one, each counts for several.
  static constexpr int kMaxWork = 400'000;

  Solver();
  ~Solver();

  // Prefers a point where the integer expressions `wanted` are near zero.
  Solution Solve(std::span<const Expr> conditions,
                 std::span<const Expr> wanted = {});

  // That of all questions so far, roughly. It is the same on every machine.
  int64_t work() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace heddle

#endif  // HEDDLE_IR_SETS_SOLVER_H_
