// Conditions on a kernel's sizes and scalars, indexed by their variables, so
// that a question about one nest does not pay for the facts about all others.

#ifndef HEDDLE_PASSES_ANALYSIS_SIZE_FACTS_H_
#define HEDDLE_PASSES_ANALYSIS_SIZE_FACTS_H_

#include <span>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"

namespace heddle {

class SizeFacts {
 public:
  // Files each conjunct as a fact of its own.
  void Add(Expr condition);

  // A limited number of the facts that share a variable with `topics` or,
  // after those, with each other.
  std::vector<Expr> About(std::span<const Expr> topics) const;

 private:
  ExprMap<std::vector<Expr>> by_var_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_SIZE_FACTS_H_
