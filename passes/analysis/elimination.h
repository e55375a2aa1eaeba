// One query of Bounds: removes the atoms that vary from a form, last first.

#ifndef HEDDLE_PASSES_ANALYSIS_ELIMINATION_H_
#define HEDDLE_PASSES_ANALYSIS_ELIMINATION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/interval.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/varying.h"

namespace heddle {

enum class Side : uint8_t { kLower, kUpper };

// Whether `e` compares scalars that keep their values as i64s.
bool ComparesIndices(Expr e);

// Bounds are simplified i64s; no expression means no bound.
class Elimination {
 public:
  Elimination(Context& context, Simplifier& simplifier, Varying& varying)
      : context_(context), simplifier_(simplifier), varying_(varying) {}

  // Leaves out the points where `condition` is not `truth`, as far as it can.
  void Constrain(Expr condition, bool truth);

  Expr Bound(const std::optional<LinearForm>& form, Side side);
  Expr Bound(Expr e, Side side) { return Bound(LinearForm::Of(e), side); }
  Interval Both(Expr e);

 private:
  // An atom's bound, in atoms before it.
  struct Constraint {
    Expr atom;
    Side side;
    Expr bound;
  };

  void ConstrainForm(const std::optional<LinearForm>& form, int depth);

  // In these, all of the form's atoms vary, and the last is to go. The rest is
  // carried along, so that it can cancel against what takes the atom's place.
  Expr Eliminate(const LinearForm& form, Side side);
  Expr ByStructure(const LinearForm& form, Side side);
  Expr ByArms(const LinearForm& form, Side side, Expr a, Expr b, bool is_min);
  Expr BySelect(const LinearForm& form, Side side, Expr select);
  Expr ByQuotient(const LinearForm& form, Side side, Expr a, int64_t divisor);
  Expr Substituting(const LinearForm& form, Side side, Expr value);

  // Bounds on one atom. They may vary too.
  Expr OfLeaf(Expr leaf, Side side);
  Expr OfQuotient(Expr a, Expr d, Side side);
  Expr OfRemainder(Expr a, Expr d, Side side);
  Expr OfShortRun(const Interval& dividend, Expr d, Side side, Expr otherwise);
  Expr OfBitwise(Expr atom, Side side);
  Expr OfProduct(Expr a, Expr b, Side side);
  Expr OfRange(Expr atom, Side side);
  // The same value as an operation on i64s, if it is one.
  Expr Widen(Expr atom);

  // Either bound is valid, or each covers some of the points.
  Expr Tighter(Side side, Expr a, Expr b);
  Expr Looser(Side side, Expr a, Expr b);
  bool IsNonNegative(Expr e);

  Context& context_;
  Simplifier& simplifier_;
  Varying& varying_;
  std::vector<Constraint> constraints_;
  ExprMap<Expr> memo_[2];  // By side, under the current constraints.
  int steps_ = 0;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_ELIMINATION_H_
