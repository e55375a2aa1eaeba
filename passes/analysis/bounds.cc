#include "heddle/passes/analysis/bounds.h"

#include <memory>
#include <optional>
#include <utility>

#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/elimination.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/varying.h"

namespace heddle {

// Nothing that is simplified is kept between calls, since the simplifier's
// facts may change.
struct Bounds::Impl {
  Impl(Simplifier& simplifier, Scope scope)
      : simplifier(simplifier), varying(std::move(scope)) {}

  Expr Prepare(Expr e) { return simplifier.Simplify(varying.Expand(e)); }

  // Implies that `condition` is `truth` at every point.
  Expr Always(Expr condition, bool truth, ExprMap<Expr> (&memo)[2]) {
    if (!varying.Varies(condition)) {
      return truth ? condition : Not(condition);
    }
    const int side = truth ? 1 : 0;
    if (const auto found = memo[side].find(condition);
        found != memo[side].end()) {
      return found->second;
    }
    Expr result = condition.context().Bool(false);
    if (condition.op() == Op::kNot) {
      result = Always(condition.operand(0), !truth, memo);
    } else if (condition.op() == Op::kAnd || condition.op() == Op::kOr) {
      const Expr a = Always(condition.operand(0), truth, memo);
      const Expr b = Always(condition.operand(1), truth, memo);
      result = (condition.op() == Op::kAnd) == truth ? And(a, b) : Or(a, b);
    } else if (ComparesIndices(condition)) {
      result = AlwaysCompares(condition, truth);
    }
    return memo[side][condition] = result;
  }

  Expr AlwaysCompares(Expr comparison, bool truth) {
    const Expr a = Prepare(Cast(Scalar::kI64, comparison.operand(0)));
    const Expr b = Prepare(Cast(Scalar::kI64, comparison.operand(1)));
    const Op op = comparison.op();
    if (op == Op::kLt || op == Op::kLe) {
      const bool strict = (op == Op::kLt) == truth;
      return truth ? AlwaysBelow(a, b, strict) : AlwaysBelow(b, a, strict);
    }
    const bool equal = (op == Op::kEq) == truth;
    const Expr below = AlwaysBelow(a, b, !equal);
    const Expr above = AlwaysBelow(b, a, !equal);
    return equal ? And(below, above) : Or(below, above);
  }

  Expr AlwaysBelow(Expr a, Expr b, bool strict) {
    const Op op = strict ? Op::kLt : Op::kLe;
    Elimination elimination(a.context(), simplifier, varying);
    const LinearForm left = LinearForm::Of(a);
    if (const auto excess =
            LinearForm::Combine(1, left, -1, LinearForm::Of(b))) {
      if (const Expr most = elimination.Bound(excess, Side::kUpper)) {
        return Binary(op, most, a.context().Index(0));
      }
    }
    // The difference may overflow where the sides do not.
    const Expr most = elimination.Bound(a, Side::kUpper);
    const Expr least = elimination.Bound(b, Side::kLower);
    return most && least ? Binary(op, most, least) : a.context().Bool(false);
  }

  Simplifier& simplifier;
  Varying varying;
};

Bounds::Bounds(Simplifier& simplifier, Scope scope)
    : impl_(std::make_unique<Impl>(simplifier, std::move(scope))) {}

Bounds::~Bounds() = default;

Interval Bounds::Of(Expr e) { return Of(e, e.context().Bool(true)); }

Interval Bounds::Of(Expr e, Expr condition) {
  Elimination elimination(e.context(), impl_->simplifier, impl_->varying);
  for (Expr part : Flatten(Op::kAnd, impl_->Prepare(condition))) {
    // Memory may change between a condition and what it guards.
    if (!part.Has(Expr::kHasLoad)) {
      elimination.Constrain(part, true);
    }
  }
  return elimination.Both(impl_->Prepare(e));
}

Expr Bounds::Always(Expr condition) {
  ExprMap<Expr> memo[2];
  return impl_->simplifier.Simplify(
      impl_->Always(impl_->Prepare(condition), true, memo));
}

Expr Bounds::Sometimes(Expr condition) {
  ExprMap<Expr> memo[2];
  return impl_->simplifier.Simplify(
      Not(impl_->Always(impl_->Prepare(condition), false, memo)));
}

Interval Bounds::Hull(const Interval& a, const Interval& b) {
  auto join = [&](Op op, Expr x, Expr y) {
    if (!x || !y) {
      return Expr();
    }
    return x == y ? x : impl_->simplifier.Simplify(Binary(op, x, y));
  };
  return {join(Op::kMin, a.min, b.min), join(Op::kMax, a.max, b.max)};
}

}  // namespace heddle
