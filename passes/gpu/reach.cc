#include "heddle/passes/gpu/reach.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>

#include "heddle/ir/traverse_stmt.h"

namespace heddle::gpu {
namespace {

// A factor whose constant bound is no more takes that, and needs no host.
constexpr int64_t kSmallFactor = 64;

}  // namespace

Reach::Reach(Context& context, const Block& nest)
    : context_(context),
      simplifier_(context),
      bounds_(simplifier_, [this](Expr leaf) -> std::optional<Interval> {
        const auto found = intervals_.find(leaf);
        return found != intervals_.end() ? std::optional(found->second)
                                         : std::nullopt;
      }) {
  ForEachStmt(nest, [&](const Stmt& stmt) {
    if (const auto* let = std::get_if<Let>(&stmt)) {
      const Type type = let->var.type();
      const bool is_tracked = !type.is_vector() && !type.is_float() &&
                              !let->value.Has(Expr::kHasLoad);
      const Expr value = is_tracked ? Cast(Scalar::kI64, let->value) : Expr();
      intervals_[let->var] = {value, value};
      if (DependsOnData(let->value)) {
        from_data_.insert(let->var);
      }
    } else if (const auto* loop = std::get_if<For>(&stmt)) {
      // Memory may have changed since a bound was read.
      const Expr last = loop->end - 1;
      intervals_[loop->var] = {
          loop->begin.Has(Expr::kHasLoad) ? Expr() : loop->begin,
          last.Has(Expr::kHasLoad) || last.may_wrap() ? Expr() : last};
      if (DependsOnData(loop->begin) || DependsOnData(loop->end)) {
        from_data_.insert(loop->var);
      }
    }
  });
}

bool Reach::DependsOnData(Expr e) const {
  return e.Has(Expr::kHasLoad) ||
         std::ranges::any_of(
             FreeVars(e), [&](Expr var) { return from_data_.contains(var); });
}

std::optional<int64_t> Reach::ConstantMost(Expr e) {
  const Expr most = Most(e);
  return simplifier_.UpperBound(most ? most : e);
}

bool Reach::IsCapped(Expr e) {
  const Expr most = DependsOnData(e) ? Expr() : Most(e);
  return most && std::ranges::any_of(Flatten(Op::kMin, most), &Expr::is_const);
}

bool Reach::BoundAllocations(Block& nest) {
  return BoundAllocations(nest, context_.Bool(true));
}

bool Reach::BoundAllocations(Block& block, Expr reached) {
  return std::ranges::all_of(block, [&](Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      return BoundAllocations(loop->body,
                              And(reached, Lt(loop->begin, loop->end)));
    }
    if (auto* branch = std::get_if<If>(&stmt)) {
      return BoundAllocations(branch->then_body,
                              And(reached, branch->condition)) &&
             BoundAllocations(branch->else_body,
                              And(reached, Not(branch->condition)));
    }
    auto* allocate = std::get_if<Allocate>(&stmt);
    return allocate == nullptr ||
           std::ranges::all_of(allocate->factors, [&](Expr& factor) {
             if (factor.is_const()) {
               return true;
             }
             const Expr most = bounds_.Of(factor, reached).max;
             if (!most) {
               return false;
             }
             const int64_t bound =
                 simplifier_.UpperBound(most).value_or(kSizeLimit);
             // What is never reached must not fail for want of memory.
             factor = bound <= kSmallFactor
                          ? context_.Index(std::max<int64_t>(bound, 0))
                          : simplifier_.Simplify(
                                Select(bounds_.Sometimes(reached), Max(most, 0),
                                       context_.Index(0)));
             return true;
           });
  });
}

}  // namespace heddle::gpu
