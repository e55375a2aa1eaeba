#include "heddle/backends/cuda/source/alignment.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include <variant>

namespace heddle::cuda {
namespace {

// Expressions are taken apart as trees, so only this many parts are.
constexpr int kFuel = 256;
// Past this, a division's operand is unlikely to be such a multiple.
constexpr int64_t kLargestFactor = 128;

void Need(Expr var, int64_t factor, Alignment::Assumptions& needs) {
  needs[var] = std::max(needs[var], factor);
}

}  // namespace

Alignment::Alignment(const gpu::Program& program, const gpu::Kernel& kernel)
    : kernel_(kernel), definitions_(kernel.body) {
  NoteHostSteps(program.steps);
}

void Alignment::NoteHostSteps(const gpu::Steps& steps) {
  for (const gpu::Step& step : steps) {
    if (const auto* let = std::get_if<Let>(&step)) {
      host_definitions_.Add(let->var, let->value);
      if (std::ranges::any_of(FreeVars(let->value), [&](Expr var) {
            return unsteady_.contains(var);
          })) {
        unsteady_.insert(let->var);
      }
    } else if (const auto* read = std::get_if<gpu::ReadBack>(&step)) {
      host_definitions_.Add(read->var, {});
      unsteady_.insert(read->var);
    } else if (const auto* loop = std::get_if<gpu::HostLoop>(&step)) {
      host_definitions_.Add(loop->var, {});
      unsteady_.insert(loop->var);
      NoteHostSteps(loop->body);
    } else if (const auto* branch = std::get_if<gpu::HostBranch>(&step)) {
      NoteHostSteps(branch->then_body);
      NoteHostSteps(branch->else_body);
    }
  }
}

Aligned Alignment::Check(Expr pointer, Scalar element, Expr index,
                         int64_t bytes) {
  Assumptions needs;
  return Find(pointer, element, index, bytes, needs);
}

Aligned Alignment::RelyOn(Expr pointer, Scalar element, Expr index,
                          int64_t bytes) {
  Assumptions needs;
  const Aligned answer = Find(pointer, element, index, bytes, needs);
  if (answer == Aligned::kIfAssumed) {
    for (const auto& [var, factor] : needs) {
      Need(var, factor, assumptions_);
    }
  }
  return answer;
}

Aligned Alignment::Find(Expr pointer, Scalar element, Expr index, int64_t bytes,
                        Assumptions& needs) {
  const int64_t factor = std::max<int64_t>(bytes / Type(element).bytes(), 1);
  if (index.type().is_vector()) {
    if (index.op() != Op::kRamp || !index.operand(1).Is(1) ||
        index.type().lanes() % factor != 0) {
      return Aligned::kNo;
    }
    index = index.operand(0);
  }
  if (std::ranges::count(kernel_.parameters, pointer,
                         &gpu::Kernel::Parameter::var) == 0) {
    const auto shared = std::ranges::find(kernel_.shared, pointer,
                                          &gpu::Kernel::SharedBuffer::pointer);
    if (shared == kernel_.shared.end() || shared->offset % bytes != 0) {
      return Aligned::kNo;
    }
  } else if (factor > 1) {
    Need(pointer, bytes, needs);
  }
  fuel_ = kFuel;
  if (!IsMultiple(index, factor, &needs)) {
    return Aligned::kNo;
  }
  return needs.empty() ? Aligned::kAlways : Aligned::kIfAssumed;
}

// Right modulo 2^64, and so modulo any smaller power of two.
LinearForm Alignment::FormOf(Expr e) {
  if (const auto found = forms_.find(e); found != forms_.end()) {
    return found->second;
  }
  const LinearForm outer = LinearForm::Of(e, LinearForm::Reading::kModular);
  LinearForm form = outer;
  for (const LinearForm::Term& term : outer.terms) {
    // Two equal loads may have given different values, and must not cancel.
    if (const Expr value = definitions_.Of(term.atom);
        value && !value.Has(Expr::kHasLoad)) {
      form = form.Replace(term.atom, FormOf(value)).value_or(form);
    }
  }
  return forms_[e] = form;
}

bool Alignment::IsMultiple(Expr e, int64_t factor, Assumptions* needs) {
  if (factor == 1) {
    return true;
  }
  if (e.type() != kIndexType) {
    return IsAtomMultiple(e, factor, needs);
  }
  const LinearForm form = FormOf(e);
  return form.constant % factor == 0 &&
         std::ranges::all_of(form.terms, [&](const LinearForm::Term& term) {
           const int64_t rest = factor / std::gcd(term.coefficient, factor);
           return rest == 1 || IsAtomMultiple(term.atom, rest, nullptr) ||
                  (needs != nullptr && IsAtomMultiple(term.atom, rest, needs));
         });
}

bool Alignment::IsAtomMultiple(Expr atom, int64_t factor, Assumptions* needs) {
  if (--fuel_ < 0 || factor > kLargestFactor || !atom.type().is_integer()) {
    return false;
  }
  if (atom.range().min == atom.range().max) {
    return atom.range().min % factor == 0;
  }
  auto is = [&](int operand) {
    return IsMultiple(atom.operand(operand), factor, needs);
  };
  // The attempt that fails must leave no assumption behind.
  auto is_alone = [&](int operand) {
    Assumptions own = needs != nullptr ? *needs : Assumptions();
    const bool holds = IsMultiple(atom.operand(operand), factor,
                                  needs != nullptr ? &own : nullptr);
    if (holds && needs != nullptr) {
      *needs = std::move(own);
    }
    return holds;
  };
  switch (atom.op()) {
    case Op::kVar: {
      if (const Expr value = definitions_.Of(atom)) {
        return IsMultiple(value, factor, needs);
      }
      if (const Expr value = host_definitions_.Of(atom);
          value && IsMultiple(value, factor, nullptr)) {
        return true;
      }
      if (needs == nullptr || unsteady_.contains(atom) ||
          std::ranges::count(kernel_.parameters, atom,
                             &gpu::Kernel::Parameter::var) == 0) {
        return false;
      }
      Need(atom, factor, *needs);
      return true;
    }
    case Op::kCast:
    case Op::kNeg:
    case Op::kShl:
      return is(0);
    case Op::kAdd:
    case Op::kSub:
    case Op::kMin:
    case Op::kMax:
    case Op::kMod:
    case Op::kBitOr:
    case Op::kBitXor:
      return is(0) && is(1);
    case Op::kSelect:
      return is(1) && is(2);
    case Op::kMul:
    case Op::kBitAnd: {
      // A stride is a parameter by itself.
      const int first =
          atom.operand(0).is_var() && !atom.operand(1).is_var() ? 0 : 1;
      return is_alone(first) || is_alone(1 - first);
    }
    case Op::kDiv: {
      const ValueRange divisor = atom.operand(1).range();
      return divisor.min == divisor.max && divisor.min > 0 &&
             divisor.min <= kLargestFactor &&
             std::has_single_bit(static_cast<unsigned>(divisor.min)) &&
             IsMultiple(atom.operand(0),
                        factor * static_cast<int64_t>(divisor.min), needs);
    }
    default:
      return false;
  }
}

}  // namespace heddle::cuda
