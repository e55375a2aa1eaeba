#include "heddle/passes/analysis/facts.h"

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

constexpr int kFuel = 24;              // Facts filed for one comparison.
constexpr int kRecent = 8;             // Facts searched for a duplicate.
constexpr int kPartners = 3;           // Facts that a new one is combined with.
constexpr size_t kLongDefinition = 8;  // In terms.
constexpr size_t kLongFact = 16;

// Whether the prover can look into the atom.
bool HasStructure(Expr atom) {
  return atom.is_var() || IsMinOrMax(atom) || atom.op() == Op::kSelect ||
         atom.op() == Op::kDiv || atom.op() == Op::kMod ||
         atom.op() == Op::kShr || atom.op() == Op::kAbs ||
         atom.op() == Op::kMul;
}

bool IsLarge(Int128 value) {
  return value > Facts::kLarge || value < -Facts::kLarge;
}

// A sum of multiples of two facts in which `atom` cancels.
std::optional<LinearForm> Cancel(Expr atom, const LinearForm& a,
                                 const LinearForm& b) {
  return LinearForm::Combine(std::abs(b.CoefficientOf(atom)), a,
                             std::abs(a.CoefficientOf(atom)), b);
}

}  // namespace

void Facts::Push() {
  marks_.push_back({changes_.size(), facts_.size(), epoch_});
}

void Facts::Pop() {
  const Mark mark = marks_.back();
  marks_.pop_back();
  for (; changes_.size() > mark.changes; changes_.pop_back()) {
    known_[changes_.back().first] = changes_.back().second;
  }
  facts_.resize(mark.facts);
  epoch_ = mark.epoch;
}

Knowledge Facts::About(Expr e) const {
  const auto found = known_.find(e);
  return found == known_.end() ? Knowledge{.range = e.range()} : found->second;
}

Knowledge& Facts::Change(Expr e) {
  Knowledge& known =
      known_.try_emplace(e, Knowledge{.range = e.range()}).first->second;
  changes_.emplace_back(e, known);
  epoch_ = ++last_epoch_;
  return known;
}

LinearForm Facts::FormOf(Expr e) const {
  return Resolve(LinearForm::Of(e, LinearForm::Reading::kAnyInteger));
}

LinearForm Facts::Resolve(LinearForm form) const {
  // Definitions are stored resolved, so a chain of them takes one step.
  int steps = 32;
  for (size_t i = form.terms.size(); i-- > 0 && steps > 0;) {
    const Expr atom = form.terms[i].atom;
    std::optional<LinearForm> next;
    if (atom.is_var()) {
      if (const Fact* definition = About(atom).definition) {
        next = form.Replace(atom, definition->form);
      }
    } else if (atom.op() == Op::kCast || atom.op() == Op::kShl) {
      const LinearForm value =
          LinearForm::Of(atom, LinearForm::Reading::kAnyInteger);
      if (value.CoefficientOf(atom) == 0) {
        next = form.Replace(atom, value);
      }
    }
    if (next) {
      form = *std::move(next);
      i = form.terms.size();
      --steps;
    }
  }
  return form;
}

std::optional<LinearForm> Facts::Difference(Expr b, Expr a,
                                            int64_t offset) const {
  const LinearForm left = FormOf(b);
  const auto difference = LinearForm::Combine(1, left, -1, FormOf(a));
  return difference && offset != 0 ? difference->Plus(offset) : difference;
}

std::optional<ValueRange> Facts::RangeOf(const LinearForm& form) const {
  ValueRange sum = {form.constant, form.constant};
  for (const auto& [atom, k] : form.terms) {
    if (IsLarge(k)) {
      return std::nullopt;
    }
    const auto found = known_.find(atom);
    const ValueRange& range =
        found == known_.end() ? atom.range() : found->second.range;
    sum.min += k * (k > 0 ? range.min : range.max);
    sum.max += k * (k > 0 ? range.max : range.min);
  }
  return sum;
}

Congruence Facts::CongruenceOf(const LinearForm& form, int64_t modulus) const {
  int64_t residue = FloorRemainder(form.constant, modulus);
  for (const auto& [atom, k] : form.terms) {
    if (modulus == 1) {
      break;
    }
    const Congruence known = About(atom).congruence;
    modulus =
        std::gcd(modulus, FloorRemainder(Int128{k} * known.modulus, modulus));
    residue = FloorRemainder(residue + Int128{k} * known.residue, modulus);
  }
  return {modulus, residue};
}

std::optional<LinearForm> Facts::QuotientBound(Expr quotient, int64_t divisor,
                                               bool lower) const {
  const LinearForm dividend = FormOf(quotient.operand(0));
  const auto [modulus, residue] = CongruenceOf(dividend, divisor);
  // The remainder is from `residue` to `divisor - modulus + residue`.
  const int64_t sign = lower ? -1 : 1;
  const auto remainder = LinearForm::Combine(sign, dividend, -sign * divisor,
                                             LinearForm::Atom(quotient));
  if (!remainder) {
    return std::nullopt;
  }
  return remainder->Plus(lower ? divisor - modulus + residue : -residue);
}

void Facts::Assume(Expr condition, bool truth) {
  if (condition.type().is_vector() || condition.is_const()) {
    return;
  }
  const Knowledge known = About(condition);
  if (known.range.min == known.range.max) {
    return;
  }
  const int value = truth ? 1 : 0;
  if (!condition.Has(Expr::kHasLoad)) {
    Change(condition).range = {value, value};
  }
  const Op junction = truth ? Op::kAnd : Op::kOr;
  if (condition.op() == junction) {
    for (Expr part : Flatten(junction, condition)) {
      Assume(part, truth);
    }
  } else if (condition.Has(Expr::kHasLoad)) {
    return;
  } else if (condition.op() == Op::kNot) {
    Assume(condition.operand(0), !truth);
  } else if (known.condition) {
    Assume(known.condition, truth);
  } else if (ComparesIntegers(condition)) {
    AssumeComparison(condition, truth);
  }
}

void Facts::AssumeComparison(Expr comparison, bool truth) {
  const Expr a = comparison.operand(0);
  const Expr b = comparison.operand(1);
  const Op op = comparison.op();
  int fuel = kFuel;
  if (op == Op::kLt || op == Op::kLe) {
    const int64_t gap = (op == Op::kLt) == truth ? -1 : 0;
    File(truth ? Difference(b, a, gap) : Difference(a, b, gap), fuel);
  } else if ((op == Op::kEq) == truth) {
    AssumeEqual(a, b);
  } else {
    AssumeUnequal(a, b);
  }
}

void Facts::AssumeEqual(Expr a, Expr b) {
  const std::optional<LinearForm> difference = Difference(a, b, 0);
  if (!difference) {
    return;
  }
  int fuel = 2 * kFuel;
  File(difference, fuel);
  File(Negate(*difference), fuel);

  // (atom + c) % modulus == r
  if (difference->terms.size() != 1) {
    return;
  }
  const auto [remainder, sign] = difference->terms[0];
  const std::optional<int64_t> modulus = ConstantModulus(remainder);
  if (!modulus || std::abs(sign) != 1) {
    return;
  }
  const LinearForm dividend = FormOf(remainder.operand(0));
  if (dividend.terms.size() == 1 && dividend.terms[0].coefficient == 1 &&
      About(dividend.terms[0].atom).congruence.modulus < *modulus) {
    const Int128 r = -Int128{sign} * difference->constant;
    Change(dividend.terms[0].atom).congruence = {
        *modulus, FloorRemainder(r - dividend.constant, *modulus)};
  }
}

// It helps only at an end of the range.
void Facts::AssumeUnequal(Expr a, Expr b) {
  const std::optional<LinearForm> difference = Difference(a, b, 0);
  const auto range = difference ? RangeOf(*difference) : std::nullopt;
  int fuel = kFuel;
  if (range && range->min == 0) {
    File(Difference(a, b, -1), fuel);
  } else if (range && range->max == 0) {
    File(Difference(b, a, -1), fuel);
  }
}

void Facts::Define(Expr var, Expr value) {
  if (value.Has(Expr::kHasLoad) || var.type().is_vector() || var == value) {
    return;
  }
  if (var.type().is_bool()) {
    Change(var).condition = value;
    return;
  }
  if (!var.type().is_integer()) {
    return;
  }
  const LinearForm form = FormOf(value);
  if (form.CoefficientOf(var) != 0) {
    return;
  }
  const bool opaque =
      form.terms.size() == 1 &&
      (!HasStructure(form.terms[0].atom) || form.terms[0].atom.may_wrap());
  if (opaque || form.terms.size() > kLongDefinition) {
    // The variable is the better atom: it is short, and has a range.
    for (int64_t sign : {1, -1}) {
      int fuel = 1;
      File(LinearForm::Combine(sign, LinearForm::Atom(var), -sign, form), fuel);
    }
    return;
  }
  const ValueRange range = About(var).range;
  facts_.push_back({form});
  Change(var).definition = &facts_.back();
  // The variable will not be seen again, so its range passes to its value.
  for (int64_t sign : {1, -1}) {
    const Int128 end = sign > 0 ? range.min : range.max;
    if (!IsLarge(end)) {
      int fuel = kPartners;
      File(LinearForm::Combine(sign, form, -sign,
                               LinearForm::Constant(static_cast<int64_t>(end))),
           fuel);
    }
  }
}

void Facts::File(std::optional<LinearForm> form, int& fuel) {
  if (!form || form->terms.empty() || form->terms.size() > kLongFact ||
      fuel <= 0) {
    return;
  }
  if (const int64_t gcd = form->Gcd(); gcd > 1) {
    for (LinearForm::Term& term : form->terms) {
      term.coefficient /= gcd;
    }
    form->constant = static_cast<int64_t>(FloorQuotient(form->constant, gcd));
  }
  if (Record(*form)) {
    --fuel;
    FileConsequences(*form, fuel);
  }
}

// Returns whether it is news. A contradiction is dropped.
bool Facts::Record(const LinearForm& form) {
  const std::optional<ValueRange> range = RangeOf(form);
  if (!range || range->min >= 0 || range->max < 0) {
    return false;
  }
  const auto [atom, k] = form.terms.back();
  if (form.terms.size() == 1) {
    ValueRange& known = Change(atom).range;
    (k > 0 ? known.min : known.max) = -Int128{k} * form.constant;
    return true;
  }
  const Knowledge known = About(atom);
  const Fact* newest = k > 0 ? known.lower : known.upper;
  int searched = 0;
  for (const Fact* fact = newest; fact != nullptr && searched++ < kRecent;
       fact = fact->next) {
    if (fact->form.terms == form.terms &&
        fact->form.constant <= form.constant) {
      return false;
    }
  }
  facts_.push_back({form, newest});
  Knowledge& changed = Change(atom);
  (k > 0 ? changed.lower : changed.upper) = &facts_.back();
  for (const LinearForm::Term& term : form.terms) {
    if (term.atom.op() == Op::kMul && term.coefficient > 0) {
      Change(term.atom.operand(0)).product = term.atom;
      Change(term.atom.operand(1)).product = term.atom;
    }
  }
  return true;
}

// The prover finds a fact only through its last atom, so what it implies
// without that atom is filed too.
void Facts::FileConsequences(const LinearForm& form, int& fuel) {
  const auto [atom, k] = form.terms.back();
  const Knowledge known = About(atom);
  if (ActsAsMin(atom, k)) {
    for (Expr arm : atom.operands()) {
      File(form.Replace(atom, FormOf(arm)), fuel);
    }
  } else if (const std::optional<int64_t> divisor = ConstantDivisor(atom)) {
    if (const auto bound = QuotientBound(atom, *divisor, k < 0)) {
      File(Cancel(atom, form, *bound), fuel);
    }
  } else if (atom.op() == Op::kMul && known.range.min > 0) {
    for (Expr factor : atom.operands()) {
      AssumeUnequal(factor, factor.context().Int(factor.type(), 0));
    }
  } else if (atom.op() == Op::kMax && k > 0 && form.terms.size() == 1) {
    // An arm that is too small leaves the other, as in max(extent, 0) > 0.
    for (int side : {0, 1}) {
      if (atom.operand(side).range().max < known.range.min) {
        File(form.Replace(atom, FormOf(atom.operand(1 - side))), fuel);
      }
    }
  }
  const Int128 end = k > 0 ? known.range.max : known.range.min;
  if (form.terms.size() > 1 && !IsLarge(end)) {
    File(form.Replace(atom, LinearForm::Constant(static_cast<int64_t>(end))),
         fuel);
  }
  int partners = 0;
  for (const Fact* fact = k > 0 ? known.upper : known.lower;
       fact != nullptr && partners++ < kPartners; fact = fact->next) {
    File(Cancel(atom, form, fact->form), fuel);
  }
}

}  // namespace heddle
