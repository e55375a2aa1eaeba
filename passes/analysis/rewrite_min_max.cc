// Minima and maxima. A nest of them over indices is a sorted list of arms, none
// dominated by another, with no term common to all.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

using Arms = std::vector<LinearForm>;

constexpr size_t kManyArms = 8;

Op Opposite(Op op) { return op == Op::kMin ? Op::kMax : Op::kMin; }

// Opens arms that are themselves an `op`. With `deep`, also those that are one
// plus something.
void OpenArms(Op op, bool deep, Arms& arms) {
  for (size_t i = 0; i < arms.size() && arms.size() < kManyArms;) {
    const LinearForm& arm = arms[i];
    const auto nested =
        std::ranges::find_if(arm.terms, [&](const LinearForm::Term& term) {
          return term.atom.op() == (term.coefficient > 0 ? op : Opposite(op));
        });
    std::optional<LinearForm> a;
    std::optional<LinearForm> b;
    if (nested != arm.terms.end() &&
        (deep || arm == LinearForm::Atom(nested->atom))) {
      a = arm.Replace(nested->atom, LinearForm::Of(nested->atom.operand(0)));
      b = arm.Replace(nested->atom, LinearForm::Of(nested->atom.operand(1)));
    }
    if (a && b) {
      arms[i] = *std::move(a);
      arms.push_back(*std::move(b));
    } else {
      ++i;
    }
  }
}

Arms ArmsOf(Expr extremum) {
  Arms arms = {LinearForm::Of(extremum.operand(0)),
               LinearForm::Of(extremum.operand(1))};
  OpenArms(extremum.op(), /*deep=*/false, arms);
  return arms;
}

// Takes out of the arms the terms that they all have.
LinearForm TakeCommonTerms(Arms& arms) {
  LinearForm common = {arms[0].terms, 0};
  std::erase_if(common.terms, [&](const LinearForm::Term& term) {
    return std::ranges::any_of(arms, [&](const LinearForm& arm) {
      return arm.CoefficientOf(term.atom) != term.coefficient;
    });
  });
  for (const LinearForm::Term& term : common.terms) {
    for (LinearForm& arm : arms) {
      std::erase(arm.terms, term);
    }
  }
  return common;
}

// c, if each of `b` is one of `a` plus c, and the reverse.
std::optional<int64_t> Offset(const Arms& a, const Arms& b) {
  std::optional<Int128> offset;
  auto matches = [&](const Arms& from, const Arms& to, int sign) {
    return std::ranges::all_of(from, [&](const LinearForm& arm) {
      const auto twin = std::ranges::find(to, arm.terms, &LinearForm::terms);
      if (twin == to.end()) {
        return false;
      }
      const Int128 difference = sign * (Int128{twin->constant} - arm.constant);
      offset = offset.value_or(difference);
      return offset == difference;
    });
  };
  if (matches(a, b, 1) && matches(b, a, -1) && offset && FitsIndex(*offset)) {
    return static_cast<int64_t>(*offset);
  }
  return std::nullopt;
}

}  // namespace

Expr Rewriter::RewriteMinMax(Expr e) {
  const Expr a = e.operand(0);
  const Expr b = e.operand(1);
  if (e.type() == kIndexType && !e.Has(Expr::kTouchesMemory)) {
    const LinearForm left = LinearForm::Of(a);
    if (const Expr result = Extremum(e.op(), {left, LinearForm::Of(b)})) {
      return result;
    }
  }
  // Data keeps its shape, which may share work, as a sorting network's does.
  const bool is_min = e.op() == Op::kMin;
  const bool is_data = e.Has(Expr::kTouchesMemory) && e.type() != kIndexType;
  auto at_most = [&](Expr x, Expr y) {
    return is_data ? x == y || x.range().max <= y.range().min
                   : prover_.AtMost(x, y);
  };
  if (at_most(a, b)) {
    return is_min ? a : b;
  }
  if (at_most(b, a)) {
    return is_min ? b : a;
  }
  return e;
}

void Rewriter::DropDominated(Op op, Arms& arms) {
  const int64_t sign = op == Op::kMin ? 1 : -1;
  // Of two equal arms, the one with fewer terms stays.
  std::ranges::stable_sort(arms, [](const LinearForm& a, const LinearForm& b) {
    return a.terms.size() < b.terms.size();
  });
  for (size_t i = arms.size(); i-- > 0;) {
    for (size_t j = 0; j < arms.size(); ++j) {
      if (i != j &&
          prover_.AtLeast(LinearForm::Combine(sign, arms[i], -sign, arms[j]),
                          0)) {
        arms.erase(arms.begin() + static_cast<std::ptrdiff_t>(i));
        break;
      }
    }
  }
}

Expr Rewriter::Extremum(Op op, Arms arms) {
  OpenArms(op, /*deep=*/false, arms);
  // Opening a sum copies its other terms, so it has to pay by losing an arm.
  Arms opened = arms;
  OpenArms(op, /*deep=*/true, opened);
  const size_t count = opened.size();
  const bool deeper = count > arms.size();
  DropDominated(op, opened);
  if (deeper) {
    DropDominated(op, arms);
  }
  if (!deeper || (opened.size() < count && arms.size() > 1)) {
    arms = std::move(opened);
  }
  if (arms.size() == 1) {
    return arms[0].ToExactExpr(context_);
  }
  const LinearForm common = TakeCommonTerms(arms);
  std::vector<Expr> exprs;
  for (const LinearForm& arm : arms) {
    exprs.push_back(arm.ToExactExpr(context_));
    if (!exprs.back()) {
      return {};
    }
  }
  std::ranges::sort(exprs, LinearForm::Before);
  Expr nest = exprs[0];
  for (size_t i = 1; i < exprs.size(); ++i) {
    nest = Binary(op, nest, exprs[i]);
  }
  const auto sum = LinearForm::Combine(1, common, 1, LinearForm::Atom(nest));
  return sum ? sum->ToExactExpr(context_) : Expr();
}

// min(a + 1, b + 1) - min(a, b) = 1
std::optional<LinearForm> Rewriter::CancelExtrema(const LinearForm& sum) {
  for (size_t i = 0; i < sum.terms.size(); ++i) {
    const auto [a, k] = sum.terms[i];
    for (size_t j = i + 1; IsMinOrMax(a) && j < sum.terms.size(); ++j) {
      const Expr b = sum.terms[j].atom;
      if (b.op() != a.op() || sum.terms[j].coefficient != -k) {
        continue;
      }
      const Arms arms = ArmsOf(a);
      if (const std::optional<int64_t> offset = Offset(arms, ArmsOf(b))) {
        return sum.Replace(b, {{{a, 1}}, *offset});
      }
    }
  }
  return std::nullopt;
}

// Moves in the terms that cancel in an arm: x + min(8, n - x) = min(x + 8, n).
std::optional<LinearForm> Rewriter::AbsorbIntoExtremum(const LinearForm& sum) {
  for (const LinearForm::Term& host : sum.terms) {
    const int64_t sign = host.coefficient;
    if (!IsMinOrMax(host.atom) || std::abs(sign) != 1 ||
        host.atom.Has(Expr::kTouchesMemory)) {
      continue;
    }
    Arms arms = ArmsOf(host.atom);
    LinearForm inside;
    LinearForm outside;
    for (const LinearForm::Term& term : sum.terms) {
      const bool cancels =
          std::ranges::any_of(arms, [&](const LinearForm& arm) {
            return sign * arm.CoefficientOf(term.atom) == -term.coefficient;
          });
      if (term.atom != host.atom) {
        (cancels ? inside : outside).terms.push_back(term);
      }
    }
    if (inside.terms.empty()) {
      continue;
    }
    (outside.terms.empty() ? inside : outside).constant = sum.constant;
    for (LinearForm& arm : arms) {
      std::optional<LinearForm> moved =
          LinearForm::Combine(sign, arm, 1, inside);
      if (!moved) {
        return std::nullopt;
      }
      arm = *std::move(moved);
    }
    const Op op = sign > 0 ? host.atom.op() : Opposite(host.atom.op());
    if (const Expr extremum = Extremum(op, std::move(arms))) {
      return LinearForm::Combine(1, outside, 1, LinearForm::Of(extremum));
    }
  }
  return std::nullopt;
}

}  // namespace heddle
