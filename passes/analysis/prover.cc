#include "heddle/passes/analysis/prover.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/integer_math.h"

namespace heddle {
namespace {

constexpr int kSteps = 200;      // For one inequality.
constexpr int kFactsTried = 12;  // For one atom.
constexpr int kNodes = 64;       // For one condition.

// Below every form whose coefficients are not large.
constexpr Int128 kNoBound = -(Int128{1} << 124);
// Windows only steer the search, so they can be cut to keep clear of overflow.
constexpr Int128 kWindowLimit = Int128{1} << 80;

Int128 Cut(Int128 value) {
  return std::clamp(value, -kWindowLimit, kWindowLimit);
}

}  // namespace

Prover::Window Prover::Attempt::open() const {
  return {std::max(window.floor, best), window.goal};
}

void Prover::Attempt::Offer(Int128 bound) { best = std::max(best, bound); }

bool Prover::Holds(Expr condition, bool truth) {
  int nodes = kNodes;
  return Decide(condition, truth, nodes);
}

bool Prover::Decide(Expr condition, bool truth, int& nodes) {
  const Knowledge known = facts_.About(condition);
  if (known.range.min == known.range.max) {
    return (known.range.min == 1) == truth;
  }
  if (--nodes < 0) {
    return false;
  }
  switch (condition.op()) {
    case Op::kVar:
      return known.condition && Decide(known.condition, truth, nodes);
    case Op::kBroadcast:
      return Decide(condition.operand(0), truth, nodes);
    case Op::kNot:
      return Decide(condition.operand(0), !truth, nodes);
    case Op::kAnd:
    case Op::kOr: {
      const bool both = (condition.op() == Op::kAnd) == truth;
      const bool first = Decide(condition.operand(0), truth, nodes);
      return first == both ? Decide(condition.operand(1), truth, nodes) : first;
    }
    default:
      return ComparesIntegers(condition) && DecideComparison(condition, truth);
  }
}

bool Prover::DecideComparison(Expr comparison, bool truth) {
  const Expr a = comparison.operand(0);
  const Expr b = comparison.operand(1);
  const Op op = comparison.op();
  if (op == Op::kLt || op == Op::kLe) {
    const int64_t gap = (op == Op::kLt) == truth ? 1 : 0;
    return truth ? AtMost(a, b, gap) : AtMost(b, a, gap);
  }
  const Knowledge opposite =
      facts_.About(Binary(op == Op::kEq ? Op::kNe : Op::kEq, a, b));
  if (opposite.range.min == opposite.range.max) {
    return (opposite.range.min == 0) == truth;
  }
  if ((op == Op::kEq) == truth) {
    return AtMost(a, b) && AtMost(b, a);
  }
  const std::optional<LinearForm> difference = facts_.Difference(a, b, 0);
  if (difference && !difference->terms.empty() &&
      difference->constant % difference->Gcd() != 0) {
    return true;
  }
  return AtMost(a, b, 1) || AtMost(b, a, 1);
}

bool Prover::AtMost(Expr a, Expr b, int64_t gap) {
  if (a.range().max + gap <= b.range().min) {
    return true;
  }
  steps_ = kSteps;
  return Reaches(facts_.Difference(b, a, 0), gap);
}

bool Prover::AtLeast(const std::optional<LinearForm>& form, Int128 least) {
  steps_ = kSteps;
  return form && Reaches(facts_.Resolve(*form), least);
}

bool Prover::Within(Expr e, const ValueRange& range) {
  if (range.Contains(e.range())) {
    return true;
  }
  const LinearForm form = facts_.FormOf(e);
  return (e.range().max <= range.max || AtLeast(Negate(form), -range.max)) &&
         (e.range().min >= range.min || AtLeast(form, range.min));
}

Int128 Prover::Least(const LinearForm& form) {
  steps_ = 2 * kSteps;
  return Search(facts_.Resolve(form), {-kWindowLimit, kWindowLimit});
}

bool Prover::Reaches(std::optional<LinearForm> form, Int128 least) {
  return Search(std::move(form), {least - 1, least}) >= least;
}

Int128 Prover::Search(std::optional<LinearForm> form, Window window) {
  if (!form) {
    return kNoBound;
  }
  const std::optional<ValueRange> range = facts_.RangeOf(*form);
  if (!range) {
    return kNoBound;
  }
  if (range->min >= window.goal || range->max <= window.floor ||
      range->min == range->max || --steps_ < 0) {
    return range->min;
  }
  // The terms take only multiples of their divisor, so bounds round up to one.
  const Int128 offset = std::exchange(form->constant, 0);
  const int64_t gcd = form->Gcd();
  if (gcd > 1) {
    for (LinearForm::Term& term : form->terms) {
      term.coefficient /= gcd;
    }
  }
  const Int128 greatest = FloorQuotient(range->max - offset, gcd);
  Attempt attempt = {
      *form,
      {FloorQuotient(window.floor - offset, gcd),
       std::min(CeilQuotient(window.goal - offset, gcd), greatest)},
      FloorQuotient(range->min - offset, gcd)};
  Eliminate(attempt);
  return std::min(attempt.best, greatest) * gcd + offset;
}

void Prover::Eliminate(Attempt& attempt) {
  const auto [atom, k] = attempt.form.terms.back();
  const Knowledge known = facts_.About(atom);
  int tried = 0;
  for (const Fact* fact = k > 0 ? known.lower : known.upper;
       fact != nullptr && tried++ < kFactsTried && !attempt.done();
       fact = fact->next) {
    UseFact(attempt, atom, fact->form);
  }
  if (!attempt.done() && steps_ > 0) {
    UseStructure(attempt, atom, k);
  }
  // Arms and dividends have said all that their node's own range does.
  const Int128 end = k > 0 ? known.range.min : known.range.max;
  const bool covered = (IsMinOrMax(atom) || atom.op() == Op::kSelect) &&
                       end == (k > 0 ? atom.range().min : atom.range().max);
  if (!covered && attempt.form.terms.size() > 1) {
    UseConstant(attempt, atom, end);
  }
}

// scale * form >= scale * form - weight * fact, in which the atom cancels.
void Prover::UseFact(Attempt& attempt, Expr atom, const LinearForm& fact) {
  int64_t scale = std::abs(fact.CoefficientOf(atom));
  int64_t weight = std::abs(attempt.form.CoefficientOf(atom));
  if (scale == 0 || scale > Facts::kLarge) {
    return;
  }
  const int64_t gcd = std::gcd(scale, weight);
  scale /= gcd;
  weight /= gcd;
  const Window open = attempt.open();
  const Int128 bound =
      Search(LinearForm::Combine(scale, attempt.form, -weight, fact),
             {Cut(open.floor) * scale, (Cut(open.goal) - 1) * scale + 1});
  if (bound > kNoBound) {
    attempt.Offer(CeilQuotient(bound, scale));
  }
}

// `value` bounds the atom on the side that the form needs.
void Prover::UseValue(Attempt& attempt, Expr atom, const LinearForm& value) {
  if (!attempt.done()) {
    attempt.Offer(Search(attempt.form.Replace(atom, value), attempt.open()));
  }
}

void Prover::UseConstant(Attempt& attempt, Expr atom, Int128 value) {
  if (-Facts::kLarge <= value && value <= Facts::kLarge) {
    UseValue(attempt, atom, LinearForm::Constant(static_cast<int64_t>(value)));
  }
}

void Prover::UseStructure(Attempt& attempt, Expr atom, int64_t k) {
  if (atom.may_wrap()) {
    UseUnwrapped(attempt, atom);
    return;
  }
  switch (atom.op()) {
    case Op::kMin:
    case Op::kMax: {
      // Which arm will do may depend on the case of another atom, so split
      // those that need both arms first.
      LinearForm::Term split = {atom, k};
      for (const LinearForm::Term& term : attempt.form.terms) {
        if (ActsAsMin(term.atom, term.coefficient)) {
          split = term;
        }
      }
      const LinearForm a = facts_.FormOf(split.atom.operand(0));
      UseArms(attempt, split.atom, ActsAsMin(split.atom, split.coefficient), a,
              facts_.FormOf(split.atom.operand(1)));
      break;
    }
    case Op::kAbs: {
      const LinearForm a = facts_.FormOf(atom.operand(0));
      if (const std::optional<LinearForm> negated = Negate(a)) {
        UseArms(attempt, atom, k < 0, a, *negated);
      }
      break;
    }
    case Op::kSelect:
      UseSelect(attempt, atom);
      break;
    case Op::kDiv:
    case Op::kShr:
      UseQuotient(attempt, atom, k > 0);
      break;
    case Op::kMod:
      UseRemainder(attempt, atom, k > 0);
      break;
    case Op::kMul:
      UseProduct(attempt, atom, k > 0);
      break;
    default:
      break;
  }
}

void Prover::UseArms(Attempt& attempt, Expr atom, bool both,
                     const LinearForm& a, const LinearForm& b) {
  if (!both) {
    // The second arm is the inner one, and so more likely to cancel.
    UseValue(attempt, atom, b);
    UseValue(attempt, atom, a);
    return;
  }
  const Window open = attempt.open();
  const Int128 first = Search(attempt.form.Replace(atom, a), open);
  if (first > open.floor) {
    attempt.Offer(
        std::min(first, Search(attempt.form.Replace(atom, b),
                               {open.floor, std::min(first, open.goal)})));
  }
}

void Prover::UseSelect(Attempt& attempt, Expr atom) {
  const Window open = attempt.open();
  Int128 least = -kNoBound;
  for (int arm = 1; arm <= 2 && least > open.floor; ++arm) {
    steps_ -= 4;  // Assuming is dear.
    facts_.Push();
    facts_.Assume(atom.operand(0), arm == 1);
    least = std::min(least, Search(attempt.form.Replace(
                                       atom, facts_.FormOf(atom.operand(arm))),
                                   {open.floor, std::min(least, open.goal)}));
    facts_.Pop();
  }
  attempt.Offer(least);
}

void Prover::UseQuotient(Attempt& attempt, Expr atom, bool lower) {
  if (const std::optional<int64_t> divisor = ConstantDivisor(atom)) {
    if (const auto bound = facts_.QuotientBound(atom, *divisor, lower)) {
      UseFact(attempt, atom, *bound);
    }
    return;
  }
  const Expr a = atom.operand(0);
  const Expr d = atom.operand(1);
  if (atom.op() != Op::kDiv || !Reaches(facts_.FormOf(d), 0) ||
      !Reaches(facts_.FormOf(a), 0)) {
    return;
  }
  if (lower) {
    UseConstant(attempt, atom, 0);
    return;
  }
  // 0 <= a < n * d gives a / d < n, for n >= 0. Wrapping only makes such a
  // product smaller.
  if (const Expr product = facts_.About(d).product) {
    const LinearForm n =
        facts_.FormOf(product.operand(product.operand(0) == d ? 1 : 0));
    const std::optional<LinearForm> last = n.Plus(-1);
    if (last && Reaches(n, 0) && Reaches(facts_.Difference(product, a, 0), 1)) {
      UseValue(attempt, atom, *last);
    }
  }
  UseValue(attempt, atom, facts_.FormOf(a));
}

void Prover::UseRemainder(Attempt& attempt, Expr atom, bool lower) {
  const Expr a = atom.operand(0);
  const LinearForm dividend = facts_.FormOf(a);
  if (const std::optional<int64_t> modulus = ConstantModulus(atom)) {
    const Expr quotient = a / atom.operand(1);
    if (const auto value = LinearForm::Combine(1, dividend, -*modulus,
                                               LinearForm::Atom(quotient))) {
      UseValue(attempt, atom, *value);
    }
    return;
  }
  const LinearForm d = facts_.FormOf(atom.operand(1));
  const bool positive = Reaches(d, 1);
  if (!positive && !Reaches(d, 0)) {
    return;
  }
  if (lower) {
    UseConstant(attempt, atom, 0);
    return;
  }
  if (const std::optional<LinearForm> last = d.Plus(positive ? -1 : 0)) {
    UseValue(attempt, atom, *last);
  }
  if (!attempt.done() && Reaches(dividend, 0)) {
    UseValue(attempt, atom, dividend);
  }
}

// Its ends are within the range of the type.
ValueRange Prover::SearchRange(Expr e) {
  const LinearForm form = facts_.FormOf(e);
  const ValueRange all = e.range();
  const Int128 min = Search(form, {all.min, all.max});
  const Int128 max = -Search(Negate(form), {-all.max, -all.min});
  return {std::clamp(min, all.min, all.max), std::clamp(max, all.min, all.max)};
}

// If a >= a0 and b >= b0, then (a - a0) * (b - b0) >= 0, which is linear in the
// product; likewise at the other corners.
void Prover::UseProduct(Attempt& attempt, Expr atom, bool lower) {
  const ValueRange a = SearchRange(atom.operand(0));
  const ValueRange b = SearchRange(atom.operand(1));
  for (bool a_least : {true, false}) {
    const Int128 a0 = a_least ? a.min : a.max;
    const Int128 b0 = a_least == lower ? b.min : b.max;
    if (std::max({a0, -a0, b0, -b0}) > Facts::kLarge || !FitsIndex(-a0 * b0)) {
      continue;
    }
    const LinearForm left = facts_.FormOf(atom.operand(0));
    std::optional<LinearForm> plane = LinearForm::Combine(
        static_cast<int64_t>(b0), left, static_cast<int64_t>(a0),
        facts_.FormOf(atom.operand(1)));
    plane = plane ? plane->Plus(static_cast<int64_t>(-a0 * b0)) : plane;
    if (plane) {
      UseValue(attempt, atom, *plane);
    }
  }
}

// The facts may show that a node does not wrap, though its range cannot.
void Prover::UseUnwrapped(Attempt& attempt, Expr atom) {
  std::optional<LinearForm> value;
  if (atom.op() == Op::kCast) {
    value = facts_.FormOf(atom.operand(0));
  } else if (atom.op() == Op::kAdd || atom.op() == Op::kSub) {
    const LinearForm a = facts_.FormOf(atom.operand(0));
    value = LinearForm::Combine(1, a, atom.op() == Op::kAdd ? 1 : -1,
                                facts_.FormOf(atom.operand(1)));
  } else if (atom.op() == Op::kMul) {
    if (const std::optional<int64_t> factor = IntegerValue(atom.operand(1))) {
      value =
          LinearForm::Combine(*factor, facts_.FormOf(atom.operand(0)), 0, {});
    }
  }
  const ValueRange all = ValueRange::Of(atom.type());
  if (value && Reaches(Negate(*value), -all.max) && Reaches(value, all.min)) {
    UseValue(attempt, atom, *value);
  }
}

}  // namespace heddle
