#include "heddle/passes/analysis/simplifier.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/facts.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/prover.h"
#include "heddle/passes/analysis/rewriter.h"

namespace heddle {
namespace {

constexpr int kShallow = 8;  // The depth of an expansion that is kept.

int CountExtrema(Expr root) {
  int count = 0;
  Walk(root, [&](Expr e) {
    count += IsMinOrMax(e) ? 1 : 0;
    return true;
  });
  return count;
}

std::optional<int64_t> IfItFits(Int128 value) {
  return FitsIndex(value) ? std::optional(static_cast<int64_t>(value))
                          : std::nullopt;
}

}  // namespace

struct Simplifier::Impl {
  explicit Impl(Context& context)
      : prover(facts), rewriter(context, facts, prover) {}

  // Facts and goals must spell their atoms alike. A comparison itself is left
  // alone, to spare the attempts to decide it.
  Expr Canonical(Expr condition) {
    if (!ComparesIntegers(condition)) {
      return rewriter.Simplify(condition);
    }
    return MapOperands(condition, [&](Expr e) { return rewriter.Simplify(e); });
  }

  // A chain of boxes, each min(W, the last + 1), is one minimum in the end. It
  // is collapsed as it grows, so that no proof has to walk down it.
  void DefineIndex(Expr var, Expr value) {
    const Expr opened = Rewrite(value, [&](Expr e) {
      return e.is_var() ? facts.About(e).expansion : Expr();
    });
    const Expr expansion = rewriter.Simplify(opened);
    const bool collapsed =
        opened != value && CountExtrema(expansion) < CountExtrema(opened);
    facts.Define(var, collapsed ? expansion : value);
    // One with a far wider range than the variable would make its users wrap.
    const ValueRange tame = {-(Int128{1} << 58), Int128{1} << 58};
    if (expansion.depth() <= kShallow && tame.Contains(expansion.range())) {
      facts.SetExpansion(var, expansion);
    }
  }

  // A lower bound on sign * e.
  Int128 Least(int64_t sign, Expr e) {
    const Int128 plain = sign > 0 ? e.range().min : -e.range().max;
    if (!e.type().is_integer()) {
      return plain;
    }
    const auto form =
        LinearForm::Combine(sign, facts.FormOf(rewriter.Simplify(e)), 0, {});
    return form ? std::max(plain, prover.Least(*form)) : plain;
  }

  Facts facts;
  Prover prover;
  Rewriter rewriter;
};

Simplifier::Scope::Scope(Simplifier& simplifier) : simplifier_(simplifier) {
  simplifier_.impl_->facts.Push();
}

Simplifier::Scope::~Scope() { simplifier_.impl_->facts.Pop(); }

Simplifier::Simplifier(Context& context)
    : impl_(std::make_unique<Impl>(context)) {}

Simplifier::~Simplifier() = default;

void Simplifier::Assume(Expr condition) {
  for (Expr part : Flatten(Op::kAnd, condition)) {
    if (!part.Has(Expr::kHasLoad)) {
      impl_->facts.Assume(impl_->Canonical(part));
    }
  }
}

void Simplifier::Define(Expr var, Expr value) {
  const Type type = var.type();
  if (value.Has(Expr::kHasLoad)) {
    return;
  }
  if (type == kIndexType) {
    impl_->DefineIndex(var, Simplify(value));
  } else if (type.is_integer() || type.is_bool()) {
    impl_->facts.Define(var, Simplify(value));
  }
}

Expr Simplifier::Simplify(Expr e) { return impl_->rewriter.Simplify(e); }

bool Simplifier::Prove(Expr condition) {
  return std::ranges::all_of(Flatten(Op::kAnd, condition), [&](Expr part) {
    return impl_->prover.Holds(impl_->Canonical(part));
  });
}

std::optional<int64_t> Simplifier::LowerBound(Expr e) {
  return IfItFits(impl_->Least(1, e));
}

std::optional<int64_t> Simplifier::UpperBound(Expr e) {
  return IfItFits(-impl_->Least(-1, e));
}

}  // namespace heddle
