// A typical point of a run: sizes are large, and each loop is well under way.
// It tells which arm of a clamp or a select is the usual one. It is only a
// guess, so it may steer a choice but never justify a rewrite.

#ifndef HEDDLE_PASSES_LOOP_SAMPLE_POINT_H_
#define HEDDLE_PASSES_LOOP_SAMPLE_POINT_H_

#include <cstdint>
#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle {

class SamplePoint {
 public:
  explicit SamplePoint(const Function& function);

  void Bind(const Let& let);
  void Bind(const For& loop);
  // Moves the variables of `condition` into the ranges that `facts` give them.
  void Respect(Expr condition, Simplifier& facts);

  // An integer's or a bool's value. None if it depends on data.
  std::optional<int64_t> ValueOf(Expr e);

 private:
  void Set(Expr var, std::optional<int64_t> value);

  Simplifier folder_;  // It is told no facts.
  ExprMap<Expr> values_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_SAMPLE_POINT_H_
