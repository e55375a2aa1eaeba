#include "heddle/passes/analysis/elimination.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/passes/analysis/integer_math.h"

namespace heddle {
namespace {

// After this many steps, terms are bounded one by one, which cannot blow up.
constexpr int kCorrelatedSteps = 400;
// After this many, only constant ranges are used.
constexpr int kSteps = 4000;
constexpr Int128 kSmallRange = Int128{1} << 26;
// A remainder with fewer values than this keeps them all, so that small buffers
// keep their constant bounds.
constexpr int64_t kLongPeriod = 128;
// The longest run of dividends that is likely to stay in one period.
constexpr int64_t kShortRun = int64_t{1} << 16;

Side Flip(Side side) {
  return side == Side::kLower ? Side::kUpper : Side::kLower;
}

// The side of an atom that bounds its multiple on `side`.
Side SideOf(const LinearForm::Term& term, Side side) {
  return term.coefficient > 0 ? side : Flip(side);
}

Expr End(const Interval& interval, Side side) {
  return side == Side::kLower ? interval.min : interval.max;
}

bool FitsAnIndex(Expr e) {
  return ValueRange::Of(kIndexType).Contains(e.range());
}

// A constant bound on a float, where it is not NaN.
double FloatBound(Expr e, Side side, int depth) {
  const double sign = side == Side::kUpper ? 1 : -1;
  const double none = sign * std::numeric_limits<double>::infinity();
  if (e.is_const()) {
    return std::isnan(e.float_value()) ? none : e.float_value();
  }
  if (depth == 0) {
    return none;
  }
  if (e.op() == Op::kFloor || e.op() == Op::kCeil || e.op() == Op::kRound) {
    return sign * std::ceil(sign * FloatBound(e.operand(0), side, depth - 1));
  }
  if (!IsMinOrMax(e)) {
    return none;
  }
  const double a = FloatBound(e.operand(0), side, depth - 1);
  const double b = FloatBound(e.operand(1), side, depth - 1);
  return e.op() == Op::kMin ? std::min(a, b) : std::max(a, b);
}

// Expr::range, and also through a cast of a clamped float.
ValueRange ConstantRange(Expr atom) {
  Expr cast = atom;
  while (cast.op() == Op::kCast && !cast.may_wrap() &&
         cast.operand(0).type().is_integer()) {
    cast = cast.operand(0);
  }
  ValueRange range = atom.range();
  if (cast.op() == Op::kCast && cast.operand(0).type().is_float()) {
    // NaN gives 0.
    const double min =
        std::min(FloatBound(cast.operand(0), Side::kLower, 6), 0.);
    const double max =
        std::max(FloatBound(cast.operand(0), Side::kUpper, 6), 0.);
    if (min > static_cast<double>(range.min)) {
      range.min = static_cast<Int128>(min);
    }
    if (max < static_cast<double>(range.max)) {
      range.max = static_cast<Int128>(max);
    }
  }
  return range;
}

}  // namespace

bool ComparesIndices(Expr e) {
  return ComparesIntegers(e) && !e.type().is_vector() &&
         FitsAnIndex(e.operand(0)) && FitsAnIndex(e.operand(1));
}

void Elimination::Constrain(Expr condition, bool truth) {
  for (Expr part : Flatten(truth ? Op::kAnd : Op::kOr, condition)) {
    if (part.op() == Op::kNot && ++steps_ < kCorrelatedSteps) {
      Constrain(part.operand(0), !truth);
    }
    if (!ComparesIndices(part)) {
      continue;
    }
    auto form_of = [&](int side) {
      return LinearForm::Of(
          simplifier_.Simplify(Cast(Scalar::kI64, part.operand(side))));
    };
    const LinearForm a = form_of(0);
    const LinearForm b = form_of(1);
    auto at_least = [&](int64_t sign, int64_t least) {
      const auto difference = LinearForm::Combine(sign, b, -sign, a);
      ConstrainForm(difference ? difference->Plus(-least) : difference, 4);
    };
    if (part.op() == Op::kLt || part.op() == Op::kLe) {
      at_least(truth ? 1 : -1, (part.op() == Op::kLt) == truth ? 1 : 0);
    } else if ((part.op() == Op::kEq) == truth) {
      at_least(1, 0);
      at_least(-1, 0);
    }
  }
}

// `form >= 0` bounds its last atom that varies.
void Elimination::ConstrainForm(const std::optional<LinearForm>& form,
                                int depth) {
  if (!form) {
    return;
  }
  const auto last = std::find_if(
      form->terms.rbegin(), form->terms.rend(),
      [&](const LinearForm::Term& term) { return varying_.Varies(term.atom); });
  if (last == form->terms.rend()) {
    return;
  }
  const auto [atom, k] = *last;
  if (const Expr rest = form->Without(atom).ToExactExpr(context_)) {
    const Expr quotient = std::abs(k) == 1 ? rest : rest / std::abs(k);
    if (const Expr bound = ScaleAndAdd(k > 0 ? -1 : 1, quotient, {})) {
      constraints_.push_back(
          {atom, k > 0 ? Side::kLower : Side::kUpper, bound});
    }
  }
  if (ActsAsMin(atom, k) && depth > 0) {
    for (Expr arm : atom.operands()) {
      ConstrainForm(form->Replace(atom, LinearForm::Of(arm)), depth - 1);
    }
  }
}

Interval Elimination::Both(Expr e) {
  return {Bound(e, Side::kLower), Bound(e, Side::kUpper)};
}

Expr Elimination::Bound(const std::optional<LinearForm>& form, Side side) {
  if (!form) {
    return {};
  }
  LinearForm fixed = LinearForm::Constant(form->constant);
  LinearForm varying;
  for (const LinearForm::Term& term : form->terms) {
    (varying_.Varies(term.atom) ? varying : fixed).terms.push_back(term);
  }
  Expr bound = context_.Index(0);
  if (!varying.terms.empty()) {
    const Expr key = varying.ToExactExpr(context_);
    ExprMap<Expr>& memo = memo_[static_cast<int>(side)];
    const auto found = memo.find(key);
    bound = found != memo.end() ? found->second : Eliminate(varying, side);
    if (key) {
      memo[key] = bound;
    }
  }
  const Expr sum = ScaleAndAdd(1, bound, fixed);
  return sum ? simplifier_.Simplify(sum) : sum;
}

Expr Elimination::Eliminate(const LinearForm& form, Side side) {
  const LinearForm::Term last = form.terms.back();
  const Side atom_side = SideOf(last, side);
  if (++steps_ > kCorrelatedSteps &&
      (form.terms.size() > 1 || last.coefficient != 1)) {
    const Expr rest = Bound(form.Without(last.atom), side);
    const Expr own =
        rest ? Bound(LinearForm::Atom(last.atom), atom_side) : rest;
    return own ? ScaleAndAdd(last.coefficient, own, LinearForm::Of(rest)) : own;
  }
  Expr bound = steps_ > kSteps ? Expr() : ByStructure(form, side);
  if (!bound) {
    bound = Substituting(form, side, OfRange(last.atom, atom_side));
  }
  // By index: the list grows and shrinks back on the way.
  for (size_t i = constraints_.size(); i-- > 0 && steps_ <= kSteps;) {
    const Constraint constraint = constraints_[i];
    if (constraint.atom == last.atom && constraint.side == atom_side) {
      bound = Tighter(side, bound, Substituting(form, side, constraint.bound));
    }
  }
  return bound;
}

Expr Elimination::Substituting(const LinearForm& form, Side side, Expr value) {
  return value ? Bound(form.Replace(form.terms.back().atom,
                                    LinearForm::Of(value)),
                       side)
               : value;
}

Expr Elimination::ByStructure(const LinearForm& form, Side side) {
  const Side atom_side = SideOf(form.terms.back(), side);
  const Expr atom = form.terms.back().atom;
  const Expr inner = atom.op() == Op::kCast ? atom.operand(0) : atom;
  if (Varying::IsLeaf(inner)) {
    return Substituting(form, side, OfLeaf(inner, atom_side));
  }
  if (atom.op() == Op::kCast) {
    return Substituting(form, side, Widen(atom));
  }
  if (atom.may_wrap()) {
    return {};
  }
  const Expr a = atom.operand(0);
  const Expr b = atom.operands().back();
  if (const std::optional<int64_t> divisor = ConstantDivisor(atom)) {
    return ByQuotient(form, side, a, *divisor);
  }
  switch (atom.op()) {
    case Op::kMin:
    case Op::kMax:
      return ByArms(form, side, a, b, atom.op() == Op::kMin);
    case Op::kAbs: {
      const Expr bound = ByArms(form, side, a, -a, /*is_min=*/false);
      return atom_side == Side::kUpper
                 ? bound
                 : Tighter(side, bound,
                           Substituting(form, side, context_.Index(0)));
    }
    case Op::kSelect:
      return BySelect(form, side, atom);
    case Op::kDiv:
      return Substituting(form, side, OfQuotient(a, b, atom_side));
    case Op::kMod:
      return Substituting(form, side, OfRemainder(a, b, atom_side));
    case Op::kMul:
      return Substituting(form, side, OfProduct(a, b, atom_side));
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      return Substituting(form, side, OfBitwise(atom, atom_side));
    case Op::kShl: {
      const std::optional<int64_t> factor = ShiftFactor(atom);
      return factor ? Substituting(form, side, a * *factor) : Expr();
    }
    default:
      return {};
  }
}

Expr Elimination::ByArms(const LinearForm& form, Side side, Expr a, Expr b,
                         bool is_min) {
  const bool either =
      is_min == (SideOf(form.terms.back(), side) == Side::kUpper);
  const Expr first = Substituting(form, side, a);
  if (!first && !either) {
    return first;
  }
  const Expr second = Substituting(form, side, b);
  return either ? Tighter(side, first, second) : Looser(side, first, second);
}

Expr Elimination::BySelect(const LinearForm& form, Side side, Expr select) {
  Expr arms[2];
  for (int arm : {0, 1}) {
    const size_t count = constraints_.size();
    if (steps_ < kCorrelatedSteps) {
      Constrain(select.operand(0), arm == 0);
    }
    const bool constrained = constraints_.size() > count;
    ExprMap<Expr> outer[2];
    if (constrained) {
      std::swap(outer, memo_);
    }
    arms[arm] = Substituting(form, side, select.operand(arm + 1));
    if (constrained) {
      std::swap(outer, memo_);
      constraints_.resize(count);
    }
  }
  return Looser(side, arms[0], arms[1]);
}

// k * (a / c + rest) = k * ((a + c * rest) / c)
Expr Elimination::ByQuotient(const LinearForm& form, Side side, Expr a,
                             int64_t divisor) {
  const LinearForm::Term last = form.terms.back();
  const Side atom_side = SideOf(last, side);
  LinearForm rest = form.Without(last.atom);
  if (!rest.terms.empty() && rest.Gcd() % last.coefficient == 0) {
    for (LinearForm::Term& term : rest.terms) {
      term.coefficient /= last.coefficient;
    }
    if (const Expr dividend =
            Bound(LinearForm::Combine(1, LinearForm::Of(a), divisor, rest),
                  atom_side)) {
      return ScaleAndAdd(last.coefficient, dividend / divisor, {});
    }
  }
  const Expr dividend = Bound(a, atom_side);
  return dividend ? Substituting(form, side, dividend / divisor) : dividend;
}

Expr Elimination::OfLeaf(Expr leaf, Side side) {
  const std::optional<Interval> interval = varying_.IntervalOf(leaf);
  const Expr end = interval ? End(*interval, side) : Expr();
  return end ? simplifier_.Simplify(varying_.Expand(end)) : end;
}

Expr Elimination::OfQuotient(Expr a, Expr d, Side side) {
  const Interval divisor = Both(d);
  const bool upper = side == Side::kUpper;
  if (IsNonNegative(divisor.min)) {
    const Expr end = Bound(a, side);
    if (!end || !varying_.Varies(d)) {
      return end ? end / d : end;
    }
    return upper ? Max(end, 0) : Min(end, 0);
  }
  const Interval dividend = Both(a);
  if (!dividend.is_bounded()) {
    return {};
  }
  if (!varying_.Varies(d)) {
    const Expr first = dividend.min / d;
    const Expr last = dividend.max / d;
    return first.may_wrap() || last.may_wrap() ? Expr()
                                               : Looser(side, first, last);
  }
  const Expr most =
      Looser(Side::kUpper, ScaleAndAdd(-1, dividend.min, {}), dividend.max);
  return ScaleAndAdd(upper ? 1 : -1, most, {});
}

Expr Elimination::OfRemainder(Expr a, Expr d, Side side) {
  const Interval dividend = Both(a);
  const Interval divisor = Both(d);
  if (dividend.is_bounded() && !varying_.Varies(d) && IsNonNegative(d)) {
    // Within one period it grows with the dividend.
    const Expr first = dividend.min / d;
    if (simplifier_.Prove(Eq(first, dividend.max / d))) {
      return End(dividend, side) % d;
    }
  }
  if (side == Side::kLower) {
    return IsNonNegative(d) ? OfShortRun(dividend, d, side, context_.Index(0))
                            : Looser(side, ScaleAndAdd(1, divisor.min, {{}, 1}),
                                     context_.Index(0));
  }
  const Expr last =
      Looser(side, ScaleAndAdd(1, divisor.max, {{}, -1}), context_.Index(0));
  return OfShortRun(
      dividend, d, side,
      IsNonNegative(dividend.min) ? Tighter(side, last, dividend.max) : last);
}

// A chunk of a fused loop seldom spans two rows, and then needs only a part of
// one. `otherwise` bounds the remainder in any case.
Expr Elimination::OfShortRun(const Interval& dividend, Expr d, Side side,
                             Expr otherwise) {
  if (!otherwise || !dividend.is_bounded() || varying_.Varies(d) ||
      !IsNonNegative(d)) {
    return otherwise;
  }
  const Expr length = dividend.max - dividend.min;
  if (length.may_wrap()) {
    return otherwise;
  }
  const int64_t run = simplifier_.UpperBound(length).value_or(kShortRun);
  const int64_t period =
      std::min(simplifier_.UpperBound(d).value_or(0),
               simplifier_.UpperBound(dividend.max).value_or(0));
  if (run >= kShortRun || period < kLongPeriod || run > period / 4) {
    return otherwise;
  }
  const Expr first = dividend.min / d;
  const Expr in_one_period = Eq(first, dividend.max / d);
  return simplifier_.Simplify(
      Select(in_one_period, End(dividend, side) % d, otherwise));
}

// A small constant touches only the low bits, so the value stays in its block.
Expr Elimination::OfBitwise(Expr atom, Side side) {
  const int constant = atom.operand(1).is_const() ? 1 : 0;
  const Expr a = atom.operand(1 - constant);
  const std::optional<int64_t> mask = IntegerValue(atom.operand(constant));
  if (!mask) {
    return {};
  }
  const bool is_and = atom.op() == Op::kBitAnd;
  if (is_and && 0 < *mask && *mask < kSmallRange &&
      std::has_single_bit(static_cast<uint64_t>(*mask + 1))) {
    return a % (*mask + 1);
  }
  const int64_t touched = is_and ? ~*mask : *mask;
  if (touched <= 0 || touched >= kSmallRange) {
    return {};
  }
  const auto size =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(touched + 1)));
  const int64_t least = atom.op() == Op::kBitOr ? touched : 0;
  const int64_t greatest = size - 1 - (is_and ? touched : 0);
  return a / size * size + (side == Side::kLower ? least : greatest);
}

// The extremes are at corners, and a factor of known sign rules some out.
Expr Elimination::OfProduct(Expr a, Expr b, Side side) {
  const Interval x = Both(a);
  const Interval y = Both(b);
  auto ends = [&](const Interval& own, const Interval& other) {
    if (IsNonNegative(other.min) || own.min == own.max) {
      return std::vector{End(own, side)};
    }
    if (other.max && simplifier_.Prove(Le(other.max, 0))) {
      return std::vector{End(own, Flip(side))};
    }
    return std::vector{own.min, own.max};
  };
  Expr bound;
  const std::vector<Expr> y_ends = ends(y, x);
  for (Expr p : ends(x, y)) {
    for (Expr q : y_ends) {
      if (!p || !q || (p * q).may_wrap()) {
        return {};
      }
      bound = bound ? Looser(side, bound, p * q) : simplifier_.Simplify(p * q);
    }
  }
  return bound;
}

Expr Elimination::OfRange(Expr atom, Side side) {
  const ValueRange range = ConstantRange(atom);
  const Int128 end = side == Side::kLower ? range.min : range.max;
  const bool useful = range.max - range.min < kSmallRange ||
                      (-kSmallRange <= end && end <= kSmallRange);
  return useful ? context_.Index(static_cast<int64_t>(end)) : Expr();
}

Expr Elimination::Widen(Expr atom) {
  const Expr narrow = atom.operand(0);
  const bool arithmetic = Op::kCast <= narrow.op() && narrow.op() <= Op::kAbs;
  const bool shift = (narrow.op() == Op::kShl || narrow.op() == Op::kShr) &&
                     ShiftFactor(narrow);
  const bool mask = Op::kBitAnd <= narrow.op() && narrow.op() <= Op::kBitXor &&
                    std::ranges::any_of(narrow.operands(), &Expr::is_const);
  if (atom.may_wrap() || !narrow.type().is_integer() ||
      !(arithmetic || shift || mask || narrow.op() == Op::kSelect)) {
    return {};
  }
  std::vector<Expr> operands;
  for (Expr operand : narrow.operands()) {
    if (narrow.op() == Op::kSelect && operands.empty()) {
      operands.push_back(operand);
    } else if (operand.type().is_integer() && FitsAnIndex(operand)) {
      operands.push_back(simplifier_.Simplify(Cast(Scalar::kI64, operand)));
    } else {
      return {};
    }
  }
  const Expr wide = narrow.op() == Op::kCast
                        ? operands[0]
                        : context_.Make(narrow.op(), kIndexType, operands);
  if (!narrow.may_wrap()) {
    return wide;
  }
  // It may still fit at the points in question.
  const Interval interval = Both(wide);
  if (!interval.is_bounded() || narrow.type().bits() == 64) {
    return {};
  }
  const ValueRange all = ValueRange::Of(narrow.type());
  return simplifier_.Prove(Le(static_cast<int64_t>(all.min), interval.min)) &&
                 simplifier_.Prove(
                     Le(interval.max, static_cast<int64_t>(all.max)))
             ? wide
             : Expr();
}

Expr Elimination::Tighter(Side side, Expr a, Expr b) {
  if (!a || !b) {
    return a ? a : b;
  }
  return Looser(Flip(side), a, b);
}

Expr Elimination::Looser(Side side, Expr a, Expr b) {
  if (!a || !b) {
    return {};
  }
  return simplifier_.Simplify(side == Side::kLower ? Min(a, b) : Max(a, b));
}

bool Elimination::IsNonNegative(Expr e) {
  return e && simplifier_.Prove(Le(0, e));
}

}  // namespace heddle
