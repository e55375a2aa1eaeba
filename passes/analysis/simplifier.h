// Simplifies and proves things about expressions, under a stack of facts.

#ifndef HEDDLE_PASSES_ANALYSIS_SIMPLIFIER_H_
#define HEDDLE_PASSES_ANALYSIS_SIMPLIFIER_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "heddle/ir/expr.h"

namespace heddle {

// Keeps every value exactly, wrapping and NaNs included. It reasons best when a
// variable is newer (see Expr::id) than those that bound or define it.
class Simplifier {
 public:
  // Forgets, when it ends, what was assumed or defined since it began.
  class Scope {
   public:
    explicit Scope(Simplifier& simplifier);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Simplifier& simplifier_;
  };

  explicit Simplifier(Context& context);
  ~Simplifier();

  // Memory changes, so what either says about a kLoad is ignored.
  void Assume(Expr condition);
  // `var` equals `value`. Proofs look through it; results keep `var`.
  void Define(Expr var, Expr value);

  // Index arithmetic comes out as a sorted linear form, so that equal sums are
  // one node. A select's condition is not assumed in its arms.
  Expr Simplify(Expr e);

  // False means "not proved".
  bool Prove(Expr condition);

  // Constant bounds on an integer, never looser than Expr::range. None if that
  // does not fit an i64.
  std::optional<int64_t> LowerBound(Expr e);
  std::optional<int64_t> UpperBound(Expr e);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_SIMPLIFIER_H_
