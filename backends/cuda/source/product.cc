#include "heddle/backends/cuda/source/product.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/thread_values.h"

namespace heddle::cuda {
namespace {

using layout::MmaAtom;
using layout::Operand;

absl::Status No(const char* reason) {
  return absl::InvalidArgumentError(reason);
}

// A nest around one store, with its Lets written out.
struct Leaf {
  std::vector<const For*> loops;
  Expr condition;
  Store store;
};

absl::StatusOr<Leaf> LeafOf(const For& nest,
                            absl::FunctionRef<Expr(Expr)> expand) {
  Leaf leaf = {{&nest}, nest.var.context().Bool(true)};
  ExprMap<Expr> lets;
  auto plain = [&](Expr e) { return expand(Substitute(e, lets)); };
  for (const Block* block = &nest.body; !block->empty();) {
    for (const Stmt& stmt : std::span(*block).first(block->size() - 1)) {
      const auto* let = std::get_if<Let>(&stmt);
      if (let == nullptr) {
        return No("the nest holds more than one statement");
      }
      const Expr value = Substitute(let->value, lets);
      lets[let->var] = value;
    }
    const Stmt& last = block->back();
    const auto* branch = std::get_if<If>(&last);
    if (const auto* loop = std::get_if<For>(&last)) {
      leaf.loops.push_back(loop);
      block = &loop->body;
    } else if (branch != nullptr && branch->else_body.empty()) {
      leaf.condition = And(leaf.condition, plain(branch->condition));
      block = &branch->then_body;
    } else if (const auto* store = std::get_if<Store>(&last)) {
      leaf.store = *store;
      leaf.store.indices[0] = plain(store->indices[0]);
      leaf.store.value = plain(store->value);
      leaf.store.mask = plain(store->mask);
      return leaf;
    } else {
      break;
    }
  }
  return No("the nest does not end in a store");
}

// The number in one mode of `layout` that has the element at `coordinates`.
Expr Owner(const layout::Layout& mode, int64_t rows,
           std::span<const Expr> coordinates) {
  Expr number = coordinates[0].context().Index(0);
  int64_t radix = 1;
  for (const auto& [extent, stride] : mode.digits()) {
    const Expr digit = stride < rows ? coordinates[0] / stride
                                     : coordinates[1] / (stride / rows);
    number = number + digit % extent * radix;
    radix *= extent;
  }
  return number;
}

class Reader {
 public:
  Reader(const Leaf& leaf, const MmaAtom& atom, Expr lane)
      : leaf_(leaf),
        atom_(atom),
        lane_(lane),
        context_(lane.context()),
        simplifier_(context_),
        sums_(atom.fragment(Operand::kC).layout) {}

  absl::StatusOr<Product> Read() && {
    HEDDLE_RETURN_IF_ERROR(CheckLoops());
    product_.atom = &atom_;
    for (int axis = 0; axis < 3; ++axis) {
      product_.axes[axis] = context_.NewVar(
          std::string(1, "mnk"[axis]), kIndexType, {0, atom_.shape[axis] - 1});
    }
    places_ = LoopsAt(Owner(sums_.mode(1), atom_.shape[0], product_.axes));
    places_[lane_] = Owner(sums_.mode(0), atom_.shape[0], product_.axes);
    places_[leaf_.loops.back()->var] = product_.axes[2];
    HEDDLE_RETURN_IF_ERROR(ReadFactors());
    HEDDLE_RETURN_IF_ERROR(ReadGuards());
    HEDDLE_RETURN_IF_ERROR(ReadSums());
    return product_;
  }

 private:
  absl::Status CheckLoops() const {
    Int128 volume = 1;
    for (const For* loop : leaf_.loops) {
      if (!loop->begin.Is(0) || !loop->end.is_const() ||
          loop->end.int_value() <= 0 || volume > kSizeLimit) {
        return No("the nest's loops are not the atom's");
      }
      volume *= loop->end.int_value();
    }
    return leaf_.loops.back()->end.Is(atom_.shape[2]) &&
                   volume == Int128{atom_.shape[2]} * sums_.mode(1).size()
               ? absl::OkStatus()
               : No("the nest's loops are not the atom's");
  }

  // The outer loops are the digits of a value's number.
  ExprMap<Expr> LoopsAt(Expr value) const {
    ExprMap<Expr> digits;
    for (size_t i = leaf_.loops.size() - 1; i-- > 0;) {
      digits[leaf_.loops[i]->var] = value % leaf_.loops[i]->end;
      value = value / leaf_.loops[i]->end;
    }
    return digits;
  }

  Expr InAxes(Expr e) { return simplifier_.Simplify(Substitute(e, places_)); }

  absl::Status ReadFactors() {
    const Store& store = leaf_.store;
    const Type sum = ScalarOf(atom_, Operand::kC);
    const Type input = ScalarOf(atom_, Operand::kA);
    if (store.combine) {
      return No("other threads add to the same sums, which `rfactor` avoids");
    }
    if (store.value.type() != sum || store.value.op() != Op::kAdd) {
      return No("the nest does not add up scalars of the atom's type");
    }
    const Expr old =
        Load(store.symbol, sum.scalar(), store.indices, store.mask);
    const int first = store.value.operand(0) == old ? 0 : 1;
    const Expr term = store.value.operand(1 - first);
    if (store.value.operand(first) != old || term.op() != Op::kMul ||
        Uses(term, store.symbol)) {
      return No("the nest does not add a product to an element");
    }
    auto& factors = product_.factors;
    for (int i = 0; i < 2; ++i) {
      Expr factor = term.operand(i);
      if (factor.op() == Op::kCast && factor.operand(0).type() == input) {
        factor = factor.operand(0);
      } else if (input.is_integer() &&
                 ValueRange::Of(input).Contains(factor.range())) {
        factor = Cast(input.scalar(), factor);
      } else if (input != sum) {
        return No("a factor does not have the atom's type");
      }
      factors[i] = InAxes(factor);
    }
    const auto& [m, n, k] = product_.axes;
    if (Uses(factors[0], n) || Uses(factors[1], m)) {
      std::swap(factors[0], factors[1]);
    }
    return Uses(factors[0], n) || Uses(factors[1], m)
               ? No("a factor depends on both the row and the column")
               : absl::OkStatus();
  }

  int64_t AxesIn(Expr e) const {
    return std::ranges::count_if(product_.axes,
                                 [&](Expr axis) { return Uses(e, axis); });
  }

  // A bound on an axis has been solved for the lane, or for a digit of the
  // value, and so multiplied or divided through. This undoes that.
  Expr Unsolved(Expr bound) {
    if ((bound.op() != Op::kLe && bound.op() != Op::kLt) ||
        bound.operand(0).type() != kIndexType || AxesIn(bound) == 0) {
      return bound;
    }
    const Expr low = bound.operand(0) + (bound.op() == Op::kLt ? 1 : 0);
    const Expr high = bound.operand(1);
    const bool is_divided = high.op() == Op::kDiv &&
                            high.operand(1).is_const() &&
                            high.operand(1).int_value() > 0;
    const Expr slack =
        is_divided ? high.operand(0) - low * high.operand(1) : high - low;
    for (int divisor = 1; divisor < atom_.threads(); divisor *= 2) {
      const Expr quotient = simplifier_.Simplify(slack / divisor);
      if (!slack.may_wrap() && AxesIn(quotient) == 1) {
        return simplifier_.Simplify(Le(0, quotient));
      }
    }
    return bound;
  }

  // With a guard for each axis, the points that run make a box. If that has its
  // first corner, the plain loops would load all that the instruction needs.
  absl::Status ReadGuards() {
    product_.is_active = context_.Bool(true);
    product_.guards.fill(product_.is_active);
    for (Expr written :
         Flatten(Op::kAnd, And(leaf_.condition, leaf_.store.mask))) {
      for (Expr part : Flatten(Op::kAnd, InAxes(written))) {
        part = Unsolved(part);
        auto is_used = [&](Expr axis) { return Uses(part, axis); };
        if (part.Has(Expr::kHasLoad) || AxesIn(part) > 1) {
          return No("a condition cuts across the atom's tile");
        }
        Expr at_first = part;
        if (const auto axis = std::ranges::find_if(product_.axes, is_used);
            axis != product_.axes.end()) {
          at_first = Substitute(part, *axis, context_.Index(0));
          const Simplifier::Scope scope(simplifier_);
          simplifier_.Assume(part);
          if (!simplifier_.Prove(at_first)) {
            return No("a condition leaves out the start of the atom's tile");
          }
          Expr& guard = product_.guards[axis - product_.axes.begin()];
          guard = And(guard, part);
        }
        product_.is_active = And(product_.is_active, at_first);
      }
    }
    product_.is_active = simplifier_.Simplify(product_.is_active);
    const Simplifier::Scope scope(simplifier_);
    simplifier_.Assume(product_.is_active);
    for (Expr& guard : product_.guards) {
      guard = simplifier_.Simplify(guard);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSums() {
    const Expr index = leaf_.store.indices[0];
    if (index.Has(Expr::kHasLoad) || Uses(index, leaf_.loops.back()->var)) {
      return No("the terms do not all go to one element");
    }
    product_.pointer = leaf_.store.symbol;
    const Expr value = product_.value =
        context_.NewVar("value", kIndexType, {0, sums_.mode(1).size() - 1});
    const std::vector<Expr> at =
        ElementOf(sums_, std::span(atom_.shape).first(2), lane_, value);
    product_.index = simplifier_.Simplify(Substitute(index, LoopsAt(value)));
    product_.mask =
        Substitute(And(product_.guards[0], product_.guards[1]),
                   {{product_.axes[0], at[0]}, {product_.axes[1], at[1]}});
    return absl::OkStatus();
  }

  const Leaf& leaf_;
  const MmaAtom& atom_;
  Expr lane_;
  Context& context_;
  Simplifier simplifier_;
  const layout::Layout& sums_;
  ExprMap<Expr> places_;  // The lane and the loops, in terms of the axes.
  Product product_;
};

}  // namespace

absl::StatusOr<Product> ReadProduct(const For& nest, const MmaAtom& atom,
                                    Expr lane,
                                    absl::FunctionRef<Expr(Expr)> expand) {
  HEDDLE_ASSIGN_OR_RETURN(const Leaf leaf, LeafOf(nest, expand));
  return Reader(leaf, atom, lane).Read();
}

}  // namespace heddle::cuda
