// Index arithmetic as a sum of atoms with constant coefficients.

#ifndef HEDDLE_PASSES_ANALYSIS_LINEAR_FORM_H_
#define HEDDLE_PASSES_ANALYSIS_LINEAR_FORM_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

// constant + sum of coefficient * atom, over the integers: nothing wraps. An
// atom is any scalar i64 that is not an exact sum or constant multiple.
struct LinearForm {
  struct Term {
    Expr atom;
    int64_t coefficient;  // Never 0.

    friend bool operator==(const Term&, const Term&) = default;
  };

  std::vector<Term> terms;  // By newest variable, then id: innermost last.
  int64_t constant = 0;

  // Equal to the value of the i64 `e`. A node that may wrap is an atom.
  static LinearForm Of(Expr e);

  // Equal to the form, if that fits an i64.
  Expr ToExpr(Context& context) const;

  int64_t CoefficientOf(Expr atom) const;

  // a * x + b * y, or none if a coefficient overflows.
  static std::optional<LinearForm> Combine(int64_t a, const LinearForm& x,
                                           int64_t b, const LinearForm& y);

  friend bool operator==(const LinearForm&, const LinearForm&) = default;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_LINEAR_FORM_H_
