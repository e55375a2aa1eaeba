#include "heddle/passes/analysis/linear_form.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "heddle/passes/analysis/integer_math.h"

namespace heddle {
namespace {

using Reading = LinearForm::Reading;
using Term = LinearForm::Term;

constexpr int kLongSum = 96;  // In nodes.

bool IsCoefficient(Int128 value) {
  return FitsIndex(value) && value != std::numeric_limits<int64_t>::min();
}

// Hands coefficients down from users to operands, newest node first, so that a
// shared node is met once.
class Reader {
 public:
  explicit Reader(Reading reading) : reading_(reading) {}

  std::optional<LinearForm> Read(Expr root) {
    Add(root, 1);
    for (int nodes = 0; !pending_.empty() && ok_; ++nodes) {
      if (nodes > kLongSum && reading_ != Reading::kExact) {
        return std::nullopt;
      }
      const Term term = pending_.back();
      pending_.pop_back();
      if (term.coefficient != 0 && !Expand(term.atom, term.coefficient)) {
        form_.terms.push_back(term);
      }
    }
    if (!ok_) {
      return std::nullopt;
    }
    std::ranges::sort(form_.terms, LinearForm::Before, &Term::atom);
    return std::move(form_);
  }

 private:
  void Add(Expr e, Int128 coefficient) {
    if (!IsCoefficient(coefficient)) {
      ok_ = false;
    } else if (const std::optional<int64_t> value = IntegerValue(e)) {
      const Int128 sum = form_.constant + coefficient * *value;
      ok_ = ok_ && FitsIndex(sum);
      form_.constant = static_cast<int64_t>(sum);
    } else {
      auto* at = std::ranges::lower_bound(pending_, e, ById(), &Term::atom);
      if (at == pending_.end() || at->atom != e) {
        at = pending_.insert(at, {e, 0});
      }
      const Int128 sum = at->coefficient + coefficient;
      ok_ = ok_ && IsCoefficient(sum);
      at->coefficient = static_cast<int64_t>(sum);
    }
  }

  // Returns false for an atom.
  bool Expand(Expr e, Int128 k) {
    if (e.may_wrap() && reading_ != Reading::kModular) {
      return false;
    }
    switch (e.op()) {
      case Op::kAdd:
      case Op::kSub:
        Add(e.operand(0), k);
        Add(e.operand(1), e.op() == Op::kAdd ? k : -k);
        return true;
      case Op::kNeg:
        Add(e.operand(0), -k);
        return true;
      case Op::kMul:
        for (int side : {1, 0}) {
          if (const auto factor = IntegerValue(e.operand(side))) {
            Add(e.operand(1 - side), k * *factor);
            return true;
          }
        }
        return false;
      default:
        return reading_ == Reading::kAnyInteger && ExpandAnyInteger(e, k);
    }
  }

  bool ExpandAnyInteger(Expr e, Int128 k) {
    switch (e.op()) {
      case Op::kCast:
      case Op::kBroadcast:
        if (!e.operand(0).type().is_integer()) {
          return false;
        }
        Add(e.operand(0), k);
        return true;
      case Op::kShl: {
        const std::optional<int64_t> factor = ShiftFactor(e);
        if (factor) {
          Add(e.operand(0), k * *factor);
        }
        return factor.has_value();
      }
      case Op::kRamp:
        return ExpandRamp(e, k);
      default:
        return false;
    }
  }

  // The ramp 0, 1, 2, ... is the atom that stands for the lane.
  bool ExpandRamp(Expr e, Int128 k) {
    const std::optional<int64_t> stride = IntegerValue(e.operand(1));
    if (!stride) {
      return false;
    }
    Context& context = e.context();
    const Expr operands[] = {context.Index(0), context.Index(1)};
    const Expr lane = context.Make(
        Op::kRamp, kIndexType.WithLanes(e.type().lanes()), operands);
    if (e == lane) {
      return false;
    }
    Add(e.operand(0), k);
    // It may have been passed already, if it is newer than `e`.
    const auto passed = std::ranges::find(form_.terms, lane, &Term::atom);
    if (passed != form_.terms.end()) {
      Add(lane, passed->coefficient);
      form_.terms.erase(passed);
    }
    Add(lane, k * *stride);
    return true;
  }

  Reading reading_;
  absl::InlinedVector<Term, 8> pending_;  // By id.
  LinearForm form_;
  bool ok_ = true;
};

// Outer terms are summed first, so that they can leave inner loops together.
Expr Build(const LinearForm& form, Context& context, bool& exact) {
  auto note = [&](Expr e) {
    exact = exact && !e.may_wrap();
    return e;
  };
  auto scaled = [&](Expr atom, int64_t k) {
    return k == 1 ? atom : note(atom * k);
  };
  int64_t constant = form.constant;
  auto lead = std::ranges::find_if(
      form.terms, [](const Term& term) { return term.coefficient > 0; });
  Expr sum;
  if (lead != form.terms.end()) {
    sum = scaled(lead->atom, lead->coefficient);
  } else if (constant != 0 || form.terms.empty()) {
    sum = context.Index(std::exchange(constant, 0));
  } else {
    lead = form.terms.begin();
    sum = note(lead->coefficient == -1 ? -lead->atom
                                       : lead->atom * lead->coefficient);
  }
  for (auto term = form.terms.begin(); term != form.terms.end(); ++term) {
    if (term != lead) {
      const int64_t k = term->coefficient;
      sum = note(k > 0 ? sum + scaled(term->atom, k)
                       : sum - scaled(term->atom, -k));
    }
  }
  if (constant == 0) {
    return sum;
  }
  return note(constant < 0 && IsCoefficient(constant) ? sum - (-constant)
                                                      : sum + constant);
}

}  // namespace

LinearForm LinearForm::Of(Expr e, Reading reading) {
  if (e.is_var()) {
    return Atom(e);
  }
  std::optional<LinearForm> form = Reader(reading).Read(e);
  return form ? *std::move(form) : Atom(e);
}

Expr LinearForm::ToExpr(Context& context) const {
  bool exact = true;
  return Build(*this, context, exact);
}

Expr LinearForm::ToExactExpr(Context& context) const {
  bool exact = true;
  const Expr e = Build(*this, context, exact);
  return exact ? e : Expr();
}

int64_t LinearForm::CoefficientOf(Expr atom) const {
  const auto found = std::ranges::find(terms, atom, &Term::atom);
  return found == terms.end() ? 0 : found->coefficient;
}

int64_t LinearForm::Gcd() const {
  int64_t gcd = 0;
  for (const Term& term : terms) {
    gcd = gcd == 1 ? 1 : std::gcd(gcd, term.coefficient);
  }
  return gcd;
}

LinearForm LinearForm::Without(Expr atom) const {
  LinearForm rest = *this;
  std::erase_if(rest.terms, [&](const Term& t) { return t.atom == atom; });
  return rest;
}

std::optional<LinearForm> LinearForm::Plus(int64_t offset) const {
  if (!FitsIndex(Int128{constant} + offset)) {
    return std::nullopt;
  }
  return LinearForm{terms, constant + offset};
}

std::optional<LinearForm> LinearForm::Replace(Expr atom,
                                              const LinearForm& value) const {
  return Combine(1, Without(atom), CoefficientOf(atom), value);
}

std::optional<LinearForm> LinearForm::Combine(int64_t a, const LinearForm& x,
                                              int64_t b, const LinearForm& y) {
  if (!IsCoefficient(a) || !IsCoefficient(b)) {
    return std::nullopt;
  }
  const Int128 constant = Int128{a} * x.constant + Int128{b} * y.constant;
  if (!FitsIndex(constant)) {
    return std::nullopt;
  }
  LinearForm sum = Constant(static_cast<int64_t>(constant));
  sum.terms.reserve(x.terms.size() + y.terms.size());
  auto i = x.terms.begin();
  auto j = y.terms.begin();
  while (i != x.terms.end() || j != y.terms.end()) {
    const bool x_first =
        j == y.terms.end() || (i != x.terms.end() && Before(i->atom, j->atom));
    const Expr atom = x_first ? i->atom : j->atom;
    Int128 k = 0;
    if (i != x.terms.end() && i->atom == atom) {
      k += Int128{a} * (i++)->coefficient;
    }
    if (!x_first) {
      k += Int128{b} * (j++)->coefficient;
    }
    if (!IsCoefficient(k)) {
      return std::nullopt;
    }
    if (k != 0) {
      sum.terms.push_back({atom, static_cast<int64_t>(k)});
    }
  }
  return sum;
}

Expr ScaleAndAdd(int64_t scale, Expr e, const LinearForm& rest) {
  if (!e) {
    return e;
  }
  const auto sum = LinearForm::Combine(scale, LinearForm::Of(e), 1, rest);
  return sum ? sum->ToExactExpr(e.context()) : Expr();
}

}  // namespace heddle
