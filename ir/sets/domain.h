// The `domain "{ [i, j] : ... }"` of the language: an integer set, from which
// each statement takes the loops for the indices that it uses.

#ifndef HEDDLE_IR_SETS_DOMAIN_H_
#define HEDDLE_IR_SETS_DOMAIN_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle {

class Domain {
 public:
  // Loops that visit exactly some points of the set, in its order.
  struct Loops {
    std::vector<Range> ranges;  // Outermost first.
    Expr where;                 // What the ranges alone do not say; or `true`.
  };

  // `text` is in isl's syntax, and need not declare its parameters. `resolve`
  // gives the i64 that a name other than an index stands for, or no expression
  // if there is none. Errors have a message but no location.
  static absl::StatusOr<Domain> Parse(
      Context& context, std::string_view text,
      absl::FunctionRef<Expr(std::string_view)> resolve);

  // The indices, in the set's order.
  const std::vector<std::string>& names() const;

  // The loops for the indices that have a variable in `wanted`, inside loops
  // that have given values to those in `bound`. Both have an entry for each
  // name, with no expression for the rest. Constraints with no tie to `wanted`
  // are dropped, and other indices projected out. Fails if a wanted index has
  // no bound.
  absl::StatusOr<Loops> LoopsFor(std::span<const Expr> wanted,
                                 std::span<const Expr> bound) const;

  // What isl has spent on it so far, in the units of Solver::kMaxWork.
  int64_t work() const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace heddle

#endif  // HEDDLE_IR_SETS_DOMAIN_H_
