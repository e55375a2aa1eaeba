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
    int64_t coefficient;  // Never 0, nor the least i64.

    friend bool operator==(const Term&, const Term&) = default;
  };

  std::vector<Term> terms;  // By newest variable, then id: innermost last.
  int64_t constant = 0;

  // How far Of looks into an expression. The last two give up on a long sum.
  enum class Reading : uint8_t {
    kExact,
    // Into sums that may wrap too, so the form is right only modulo 2^64.
    kModular,
    // Exactly, and also into casts, shifts, broadcasts and ramps. The
    // expression and the atoms have any integer type; a vector stands for any
    // one of its lanes.
    kAnyInteger,
  };

  // Equal to the value of the i64 `e`. A node that may wrap is an atom.
  static LinearForm Of(Expr e, Reading reading = Reading::kExact);
  static LinearForm Atom(Expr atom) { return {{{atom, 1}}, 0}; }
  static LinearForm Constant(int64_t value) { return {{}, value}; }

  // The order of terms.
  static bool Before(Expr a, Expr b) {
    return a.newest_var() != b.newest_var() ? a.newest_var() < b.newest_var()
                                            : a.id() < b.id();
  }

  // Equal to the form, if that fits an i64.
  Expr ToExpr(Context& context) const;

  // The same, or no expression if a step of the sum may wrap.
  Expr ToExactExpr(Context& context) const;

  int64_t CoefficientOf(Expr atom) const;
  // The greatest common divisor of the coefficients; 0 if there are none.
  int64_t Gcd() const;

  LinearForm Without(Expr atom) const;
  // These two give none on overflow.
  std::optional<LinearForm> Plus(int64_t offset) const;
  std::optional<LinearForm> Replace(Expr atom, const LinearForm& value) const;

  // a * x + b * y, or none if a coefficient overflows.
  static std::optional<LinearForm> Combine(int64_t a, const LinearForm& x,
                                           int64_t b, const LinearForm& y);

  friend bool operator==(const LinearForm&, const LinearForm&) = default;
};

inline std::optional<LinearForm> Negate(const LinearForm& form) {
  return LinearForm::Combine(-1, form, 0, {});
}

// scale * e + rest. No expression if `e` is none, or if the sum may wrap.
Expr ScaleAndAdd(int64_t scale, Expr e, const LinearForm& rest);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_LINEAR_FORM_H_
