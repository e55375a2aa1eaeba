// Comparisons, conjunctions, disjunctions and selects.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

// A longer junction is not searched for parts that others imply.
constexpr size_t kManyParts = 32;

}  // namespace

Expr Rewriter::RewriteComparison(Expr e) {
  for (bool truth : {true, false}) {
    if (prover_.Holds(e, truth)) {
      return context_.Number(e.type(), truth ? 1 : 0);
    }
  }
  const Expr a = e.operand(0);
  const Expr b = e.operand(1);
  if (a.type() != kIndexType) {
    return e;
  }
  const LinearForm left = LinearForm::Of(a);
  std::optional<LinearForm> form =
      LinearForm::Combine(1, LinearForm::Of(b), -1, left);
  form = form && e.op() == Op::kLt ? form->Plus(-1) : form;
  if (!form || form->terms.empty()) {
    return e;
  }
  Expr result;
  if (e.op() == Op::kLt || e.op() == Op::kLe) {
    result = NonNegative(*form);
  } else {
    // An extremum that equals its bound is an inequality on the other arms.
    if (IsMinOrMax(a) || IsMinOrMax(b)) {
      for (const auto& [low, high] : {std::pair(a, b), std::pair(b, a)}) {
        if (prover_.AtMost(low, high)) {
          return RewriteComparison(e.op() == Op::kEq ? Le(high, low)
                                                     : Lt(low, high));
        }
      }
    }
    form = form->terms.back().coefficient > 0 ? Negate(*form) : form;
    result = form ? Compare(e.op(), *form) : Expr();
  }
  return result ? result : e;
}

// `form >= 0`, which is not decided.
Expr Rewriter::NonNegative(LinearForm form) {
  // An arm that settles nothing leaves the other: x < min(n, x + 1) is x < n.
  int rounds = 8;
  for (size_t i = 0; i < form.terms.size() && rounds > 0; ++i) {
    const auto [atom, k] = form.terms[i];
    for (int side = 0; side < 2 && IsMinOrMax(atom); ++side) {
      const auto arm = form.Replace(atom, LinearForm::Of(atom.operand(side)));
      auto other = form.Replace(atom, LinearForm::Of(atom.operand(1 - side)));
      if (arm && other &&
          (ActsAsMin(atom, k) ? prover_.AtLeast(arm, 0)
                              : prover_.AtLeast(Negate(*arm), 1))) {
        form = *std::move(other);
        i = std::numeric_limits<size_t>::max();  // Starts again.
        --rounds;
        break;
      }
    }
  }
  if (form.terms.empty()) {
    return context_.Bool(form.constant >= 0);
  }
  const int64_t gcd = form.Gcd();
  for (LinearForm::Term& term : form.terms) {
    term.coefficient /= gcd;
  }
  form.constant = static_cast<int64_t>(FloorQuotient(form.constant, gcd));
  return Compare(Op::kLe, form);
}

// `0 op form`, with the terms on the sides where they are positive.
Expr Rewriter::Compare(Op op, const LinearForm& form) {
  if (form.constant == std::numeric_limits<int64_t>::min()) {
    return {};
  }
  LinearForm left;
  LinearForm right;
  for (const auto& [atom, k] : form.terms) {
    (k > 0 ? right : left).terms.push_back({atom, k > 0 ? k : -k});
  }
  if (right.terms.empty() || (form.constant >= 0 && !left.terms.empty())) {
    right.constant = form.constant;
  } else if (op == Op::kLe && !left.terms.empty()) {
    op = Op::kLt;
    left.constant = -form.constant - 1;
  } else {
    left.constant = -form.constant;
  }
  const Expr a = left.ToExactExpr(context_);
  const Expr b = right.ToExactExpr(context_);
  return a && b ? Binary(op, a, b) : Expr();
}

// Takes the node as it was, so that a whole nest is handled once. The parts
// keep their order, since in a kernel each guards the reads of those after it.
Expr Rewriter::RewriteJunction(Expr e) {
  const bool is_and = e.op() == Op::kAnd;
  const int64_t identity = is_and ? 1 : 0;
  std::vector<Expr> parts;
  absl::flat_hash_set<Expr> seen;
  for (Expr written : Flatten(e.op(), e)) {
    for (Expr part : Flatten(e.op(), Simplify(written))) {
      if (IntegerValue(part) == 1 - identity) {
        return part;
      }
      if (IntegerValue(part) != identity && seen.insert(part).second) {
        parts.push_back(part);
      }
    }
  }
  if (parts.size() > 1 && parts.size() <= kManyParts && !e.type().is_vector()) {
    if (!DropImplied(parts, is_and)) {
      return context_.Bool(!is_and);
    }
    if (!e.Has(Expr::kTouchesMemory)) {
      std::ranges::reverse(parts);
      if (!DropImplied(parts, is_and)) {
        return context_.Bool(!is_and);
      }
      std::ranges::reverse(parts);
    }
  }
  if (parts.empty()) {
    return context_.Number(e.type(), identity);
  }
  Expr result = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    result = Binary(e.op(), result, parts[i]);
  }
  return result;
}

// Drops each part that has the value `truth` whenever those before it do.
// Returns false if they cannot all have it.
bool Rewriter::DropImplied(std::vector<Expr>& parts, bool truth) {
  facts_.Push();
  std::vector<Expr> kept;
  bool possible = true;
  for (size_t i = 0; i < parts.size() && possible; ++i) {
    if (i > 0 && prover_.Holds(parts[i], truth)) {
      continue;
    }
    possible = i == 0 || !prover_.Holds(parts[i], !truth);
    kept.push_back(parts[i]);
    if (i + 1 < parts.size()) {
      facts_.Assume(parts[i], truth);
    }
  }
  facts_.Pop();
  parts = std::move(kept);
  return possible;
}

Expr Rewriter::RewriteNot(Expr e) {
  const Expr a = e.operand(0);
  if (a.op() == Op::kNot) {
    return a.operand(0);
  }
  if (a.op() == Op::kAnd || a.op() == Op::kOr) {
    const std::vector<Expr> parts = Flatten(a.op(), a);
    if (!std::ranges::all_of(parts, ComparesIntegers)) {
      return e;
    }
    const Op dual = a.op() == Op::kAnd ? Op::kOr : Op::kAnd;
    Expr result;
    for (Expr part : parts) {
      result = result ? Binary(dual, result, Not(part)) : Not(part);
    }
    return RewriteJunction(result);
  }
  if (!ComparesIntegers(a)) {
    return e;
  }
  const Expr x = a.operand(0);
  const Expr y = a.operand(1);
  switch (a.op()) {
    case Op::kEq:
      return Ne(x, y);
    case Op::kNe:
      return Eq(x, y);
    case Op::kLt:
      return RewriteComparison(Le(y, x));
    default:
      return RewriteComparison(Lt(y, x));
  }
}

Expr Rewriter::RewriteSelect(Expr e) {
  Expr condition = e.operand(0);
  Expr a = e.operand(1);
  Expr b = e.operand(2);
  if (const std::optional<int64_t> value = IntegerValue(condition)) {
    return *value != 0 ? a : b;
  }
  if (condition.op() == Op::kNot) {
    condition = condition.operand(0);
    std::swap(a, b);
  }
  if (a.op() == Op::kSelect && a.operand(0) == condition) {
    a = a.operand(1);
  }
  if (b.op() == Op::kSelect && b.operand(0) == condition) {
    b = b.operand(2);
  }
  if (a == b) {
    return a;
  }
  if (e.type().is_bool() && IntegerValue(b) == 0) {
    return RewriteJunction(Binary(Op::kAnd, condition, a));
  }
  if (e.type().is_bool() && IntegerValue(a) == 1) {
    return RewriteJunction(Binary(Op::kOr, condition, b));
  }
  if (ComparesIntegers(condition) && condition.op() >= Op::kLt) {
    if (condition.operand(0) == a && condition.operand(1) == b) {
      return RewriteMinMax(Min(a, b));
    }
    if (condition.operand(0) == b && condition.operand(1) == a) {
      return RewriteMinMax(Max(a, b));
    }
  }
  return Select(condition, a, b);
}

}  // namespace heddle
