#include "heddle/passes/analysis/solve.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle {
namespace {

class Solver {
 public:
  Solver(Expr var, const std::function<bool(Expr)>& prefer)
      : var_(var), prefer_(prefer) {}

  Iterations Take() && { return std::move(result_); }

  bool Solve(Expr condition) {
    if (--steps_ < 0) {
      return false;
    }
    if (!Uses(condition, var_)) {
      result_.conditions.push_back(condition);
      return true;
    }
    const Op op = condition.op();
    const bool compares =
        IsComparison(condition) && condition.operand(0).type() == kIndexType;
    if (!compares && op != Op::kAnd && op != Op::kOr) {
      return false;
    }
    const Expr a = condition.operand(0);
    const Expr b = condition.operand(1);
    switch (op) {
      case Op::kAnd:
        return Solve(a) && Solve(b);
      case Op::kOr:
        return prefer_ && Solve(prefer_(a) ? a : b);
      case Op::kEq:
        return Solve(Le(a, b)) && Solve(Le(b, a));
      case Op::kNe:
        return prefer_ && Solve(prefer_(Lt(a, b)) ? Lt(a, b) : Lt(b, a));
      default: {
        const LinearForm left = LinearForm::Of(a);
        const auto form = LinearForm::Combine(1, LinearForm::Of(b), -1, left);
        return NonNegative(form && op == Op::kLt ? form->Plus(-1) : form);
      }
    }
  }

 private:
  Expr AsCondition(const LinearForm& form) const {
    const Expr e = form.ToExactExpr(var_.context());
    return e ? Le(0, e) : e;
  }

  bool NonNegative(const std::optional<LinearForm>& form) {
    if (!form || --steps_ < 0) {
      return false;
    }
    std::vector<LinearForm::Term> moving = form->terms;
    std::erase_if(moving, [&](const LinearForm::Term& term) {
      return !Uses(term.atom, var_);
    });
    if (moving.empty()) {
      const Expr condition = AsCondition(*form);
      return condition && Solve(condition);
    }
    const auto extremum =
        std::ranges::find_if(moving, IsMinOrMax, &LinearForm::Term::atom);
    if (extremum != moving.end()) {
      return ByArms(*form, *extremum);
    }
    return moving.size() == 1 && Isolate(*form, moving[0]);
  }

  bool ByArms(const LinearForm& form, LinearForm::Term term) {
    const auto a =
        form.Replace(term.atom, LinearForm::Of(term.atom.operand(0)));
    const auto b =
        form.Replace(term.atom, LinearForm::Of(term.atom.operand(1)));
    if (ActsAsMin(term.atom, term.coefficient)) {
      return NonNegative(a) && NonNegative(b);
    }
    const Expr first = a ? AsCondition(*a) : Expr();
    return prefer_ && NonNegative(first && prefer_(first) ? a : b);
  }

  // k * atom + rest >= 0 puts the atom from, or before, a limit.
  bool Isolate(const LinearForm& form, LinearForm::Term term) {
    const bool from = term.coefficient > 0;
    const int64_t size = std::abs(term.coefficient);
    const Expr rest = form.Without(term.atom).ToExactExpr(var_.context());
    const Expr limit =
        from ? ScaleAndAdd(-1, rest, LinearForm::Constant(size - 1))
             : ScaleAndAdd(1, rest, LinearForm::Constant(size));
    if (!limit) {
      return false;
    }
    const Expr quotient = size == 1 ? limit : limit / size;
    if (term.atom == var_) {
      (from ? result_.begins : result_.ends).push_back(quotient);
      return true;
    }
    // a / c >= q is a >= c * q.
    const std::optional<int64_t> divisor = ConstantDivisor(term.atom);
    const Expr scaled = divisor ? ScaleAndAdd(*divisor, quotient, {}) : Expr();
    if (!scaled) {
      return false;
    }
    const Expr a = term.atom.operand(0);
    return Solve(from ? Le(scaled, a) : Lt(a, scaled));
  }

  Expr var_;
  const std::function<bool(Expr)>& prefer_;
  Iterations result_;
  int steps_ = 256;
};

}  // namespace

std::optional<Iterations> SolveFor(Expr var, Expr condition,
                                   const std::function<bool(Expr)>& prefer) {
  Solver solver(var, prefer);
  if (!solver.Solve(condition)) {
    return std::nullopt;
  }
  return std::move(solver).Take();
}

}  // namespace heddle
