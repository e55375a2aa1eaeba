// Proves linear inequalities by eliminating atoms, innermost first.
//
// To bound a form from below, its last atom is cancelled against each thing
// that bounds it on the needed side: a fact, its own structure, or its constant
// range. The search backtracks, under a budget of steps.

#ifndef HEDDLE_PASSES_ANALYSIS_PROVER_H_
#define HEDDLE_PASSES_ANALYSIS_PROVER_H_

#include <cstdint>
#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/passes/analysis/facts.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle {

// For a vector, each claim is about every lane. False means "not proved".
class Prover {
 public:
  explicit Prover(Facts& facts) : facts_(facts) {}

  // Whether the bool `condition` has the value `truth`.
  bool Holds(Expr condition, bool truth = true);
  // Whether a + gap <= b.
  bool AtMost(Expr a, Expr b, int64_t gap = 0);
  // Whether there is a form, and it is never below `least`.
  bool AtLeast(const std::optional<LinearForm>& form, Int128 least);
  // Whether the integer `e` is within `range`.
  bool Within(Expr e, const ValueRange& range);

  // The greatest lower bound found, which may be far below any i64.
  Int128 Least(const LinearForm& form);

 private:
  // Only bounds above `floor` are of use, and any from `goal` up will do.
  struct Window {
    Int128 floor;
    Int128 goal;
  };

  // One form's search, as it tries the ways to eliminate an atom.
  struct Attempt {
    const LinearForm& form;
    Window window;
    Int128 best;

    bool done() const { return best >= window.goal; }
    Window open() const;
    void Offer(Int128 bound);
  };

  bool Decide(Expr condition, bool truth, int& nodes);
  bool DecideComparison(Expr comparison, bool truth);

  // These take resolved forms, and spend the current budget.
  Int128 Search(std::optional<LinearForm> form, Window window);
  bool Reaches(std::optional<LinearForm> form, Int128 least);
  void Eliminate(Attempt& attempt);
  void UseFact(Attempt& attempt, Expr atom, const LinearForm& fact);
  void UseValue(Attempt& attempt, Expr atom, const LinearForm& value);
  void UseConstant(Attempt& attempt, Expr atom, Int128 value);
  void UseStructure(Attempt& attempt, Expr atom, int64_t k);
  void UseArms(Attempt& attempt, Expr atom, bool both, const LinearForm& a,
               const LinearForm& b);
  void UseSelect(Attempt& attempt, Expr atom);
  void UseQuotient(Attempt& attempt, Expr atom, bool lower);
  void UseRemainder(Attempt& attempt, Expr atom, bool lower);
  void UseProduct(Attempt& attempt, Expr atom, bool lower);
  void UseUnwrapped(Attempt& attempt, Expr atom);
  ValueRange SearchRange(Expr e);

  Facts& facts_;
  int steps_ = 0;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_PROVER_H_
