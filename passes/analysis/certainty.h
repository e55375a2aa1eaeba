// Tells which expressions integer sets describe exactly.

#ifndef HEDDLE_PASSES_ANALYSIS_CERTAINTY_H_
#define HEDDLE_PASSES_ANALYSIS_CERTAINTY_H_

#include <cstdint>
#include <span>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/accesses.h"

namespace heddle {

class Certainty {
 public:
  // Besides what is fixed, the loops' variables are known, and the `indices`
  // that are not `vague`.
  Certainty(Accesses& accesses, std::span<const Expr> indices, uint64_t vague);

  bool Knows(Expr e);
  bool KnowsAll(std::span<const Expr> list);
  // A known condition that implies `condition == truth`, whatever the data.
  Expr Ensure(Expr condition, bool truth = true);

 private:
  Accesses& accesses_;
  ExprMap<bool> known_;
  ExprMap<Expr> ensured_[2];
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_CERTAINTY_H_
