// Quotients and remainders. One by a constant is reduced until its dividend has
// no multiple of the divisor, and a constant from 0 to below it.

#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>

#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

// form = factor * first + second, with each term wholly in one of them.
std::pair<LinearForm, LinearForm> TakeMultiples(const LinearForm& form,
                                                int64_t factor) {
  auto multiple = LinearForm::Constant(
      static_cast<int64_t>(FloorQuotient(form.constant, factor)));
  auto rest = LinearForm::Constant(FloorRemainder(form.constant, factor));
  for (const auto& [atom, k] : form.terms) {
    if (k % factor == 0) {
      multiple.terms.push_back({atom, k / factor});
    } else {
      rest.terms.push_back({atom, k});
    }
  }
  return {std::move(multiple), std::move(rest)};
}

}  // namespace

Expr Rewriter::RewriteDivision(Expr e) {
  const Expr a = e.operand(0);
  const Expr d = e.operand(1);
  const bool is_quotient = e.op() == Op::kDiv;
  const std::optional<int64_t> divisor = IntegerValue(d);
  if (divisor == 1 && is_quotient) {
    return a;
  }
  if (e.type() == kIndexType && divisor && *divisor > 0) {
    const LinearForm dividend = LinearForm::Of(a);
    const Expr result = is_quotient ? Quotient(dividend, *divisor)
                                    : Remainder(dividend, *divisor);
    return result ? result : e;
  }
  if (prover_.AtMost(a, d, 1) && prover_.Within(a, {0, a.range().max})) {
    return is_quotient ? context_.Number(e.type(), 0) : a;
  }
  return e;
}

// Finds a factor of the divisor below which the dividend does not carry, as 8
// for (8 * a + b) / 16 where 0 <= b < 8.
std::optional<Rewriter::Digits> Rewriter::SplitDigits(
    const LinearForm& dividend, int64_t divisor) {
  auto split = [&](int64_t factor) -> std::optional<Digits> {
    auto [multiple, rest] = TakeMultiples(dividend, factor);
    const Int128 carry = FloorQuotient(prover_.Least(rest), factor);
    if (carry < -Facts::kLarge || carry > Facts::kLarge ||
        !FitsIndex(-carry * factor)) {
      return std::nullopt;
    }
    auto high = multiple.Plus(static_cast<int64_t>(carry));
    auto low = rest.Plus(static_cast<int64_t>(-carry * factor));
    if (!high || !low || !prover_.AtLeast(Negate(*low), 1 - factor)) {
      return std::nullopt;
    }
    return Digits{factor, *std::move(high), *std::move(low)};
  };
  std::optional<Digits> digits = split(divisor);
  int64_t tried = 1;
  for (const LinearForm::Term& term : dividend.terms) {
    const int64_t factor = std::gcd(term.coefficient, divisor);
    if (!digits && factor != 1 && factor != divisor && factor != tried) {
      digits = split(factor);
      tried = factor;
    }
  }
  return digits;
}

Expr Rewriter::Quotient(const LinearForm& dividend, int64_t divisor) {
  auto [whole, rest] = TakeMultiples(dividend, divisor);
  if (rest.terms.empty()) {
    return whole.ToExactExpr(context_);
  }
  if (const std::optional<Digits> digits = SplitDigits(rest, divisor)) {
    return ScaleAndAdd(1, Quotient(digits->multiple, divisor / digits->factor),
                       whole);
  }
  // (a / c + k) / d = (a + c * k) / (c * d)
  if (const auto [atom, k] = rest.terms[0]; rest.terms.size() == 1 && k == 1) {
    const std::optional<int64_t> inner = ConstantDivisor(atom);
    if (inner && Int128{*inner} * divisor <= Facts::kLarge) {
      if (const auto merged =
              LinearForm::Of(atom.operand(0)).Plus(*inner * rest.constant)) {
        return ScaleAndAdd(1, Quotient(*merged, *inner * divisor), whole);
      }
    }
  }
  // With N a multiple of 16, (N + 15) / 16 = N / 16.
  const int64_t constant = std::exchange(rest.constant, 0);
  const auto [modulus, residue] =
      facts_.CongruenceOf(facts_.Resolve(rest), divisor);
  if (modulus != divisor || constant >= divisor - residue) {
    rest.constant = constant;
  }
  const Expr reduced = rest.ToExactExpr(context_);
  return reduced ? ScaleAndAdd(1, reduced / divisor, whole) : reduced;
}

Expr Rewriter::Remainder(const LinearForm& dividend, int64_t divisor) {
  const LinearForm rest = TakeMultiples(dividend, divisor).second;
  const auto [modulus, residue] =
      facts_.CongruenceOf(facts_.Resolve(rest), divisor);
  if (modulus == divisor) {
    return context_.Index(residue);
  }
  if (const std::optional<Digits> digits = SplitDigits(rest, divisor)) {
    return ScaleAndAdd(digits->factor,
                       Remainder(digits->multiple, divisor / digits->factor),
                       digits->rest);
  }
  // (a % (c * d) + b) % d = (a + b) % d
  for (const LinearForm::Term& term : rest.terms) {
    const std::optional<int64_t> inner = ConstantModulus(term.atom);
    if (inner && *inner % divisor == 0) {
      const auto merged =
          rest.Replace(term.atom, LinearForm::Of(term.atom.operand(0)));
      if (const Expr result = merged ? Remainder(*merged, divisor) : Expr()) {
        return result;
      }
      break;
    }
  }
  const Expr reduced = rest.ToExactExpr(context_);
  return reduced ? reduced % divisor : reduced;
}

// Uses a = a / c * c + a % c, in whichever direction leaves fewer terms.
std::optional<LinearForm> Rewriter::RejoinDigits(const LinearForm& sum) {
  for (const auto& [atom, k] : sum.terms) {
    const std::optional<int64_t> divisor = ConstantDivisor(atom);
    if (!divisor || k % *divisor != 0) {
      continue;
    }
    const Expr a = atom.operand(0);
    const auto multiple = LinearForm::Combine(1, LinearForm::Of(a), -1,
                                              LinearForm::Atom(a % *divisor));
    auto rejoined = multiple ? LinearForm::Combine(1, sum.Without(atom),
                                                   k / *divisor, *multiple)
                             : std::nullopt;
    if (rejoined && (rejoined->terms.size() < sum.terms.size() ||
                     sum.CoefficientOf(a % *divisor) == k / *divisor)) {
      return rejoined;
    }
  }
  return std::nullopt;
}

}  // namespace heddle
