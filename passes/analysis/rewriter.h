// The simplifier's rules. Each rewrite_*.cc has those for one family of nodes.

#ifndef HEDDLE_PASSES_ANALYSIS_REWRITER_H_
#define HEDDLE_PASSES_ANALYSIS_REWRITER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/facts.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/prover.h"

namespace heddle {

// The constant that an integer or bool operation on constants gives, or no
// expression if `e` is not one.
Expr FoldConstants(Expr e);

// A rule takes a node whose operands are simplified, and returns its equal. One
// that takes forms returns no expression where the result might wrap.
class Rewriter {
 public:
  Rewriter(Context& context, Facts& facts, Prover& prover)
      : context_(context), facts_(facts), prover_(prover) {}

  Expr Simplify(Expr e);

 private:
  struct Memo {
    uint64_t epoch = 0;
    Expr result;
  };

  // dividend = factor * multiple + rest, where 0 <= rest < factor.
  struct Digits {
    int64_t factor;
    LinearForm multiple;
    LinearForm rest;
  };

  // rewriter.cc
  Expr Visit(Expr e);
  Expr ApplyRules(Expr e);
  Expr RewriteArithmetic(Expr e);
  Expr RewriteCast(Expr e);
  Expr RewriteVector(Expr e);
  Expr RewriteSum(Expr e);

  // rewrite_division.cc
  Expr RewriteDivision(Expr e);
  Expr Quotient(const LinearForm& dividend, int64_t divisor);
  Expr Remainder(const LinearForm& dividend, int64_t divisor);
  std::optional<Digits> SplitDigits(const LinearForm& dividend,
                                    int64_t divisor);
  std::optional<LinearForm> RejoinDigits(const LinearForm& sum);

  // rewrite_min_max.cc
  Expr RewriteMinMax(Expr e);
  Expr Extremum(Op op, std::vector<LinearForm> arms);
  void DropDominated(Op op, std::vector<LinearForm>& arms);
  std::optional<LinearForm> CancelExtrema(const LinearForm& sum);
  std::optional<LinearForm> AbsorbIntoExtremum(const LinearForm& sum);

  // rewrite_logic.cc
  Expr RewriteComparison(Expr e);
  Expr NonNegative(LinearForm form);
  Expr Compare(Op op, const LinearForm& form);
  Expr RewriteJunction(Expr e);
  bool DropImplied(std::vector<Expr>& parts, bool truth);
  Expr RewriteNot(Expr e);
  Expr RewriteSelect(Expr e);

  Context& context_;
  Facts& facts_;
  Prover& prover_;
  ExprMap<Memo> memo_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_REWRITER_H_
