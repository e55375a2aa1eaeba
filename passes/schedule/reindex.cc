#include "heddle/passes/schedule/reindex.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "heddle/passes/analysis/simplifier.h"

namespace heddle::sched {
namespace {

bool UsesAny(Expr e, std::span<Loop* const> loops) {
  return std::ranges::any_of(loops,
                             [&](Loop* loop) { return Uses(e, loop->var); });
}

std::vector<Expr> VarsOf(std::span<Loop* const> loops) {
  std::vector<Expr> vars;
  for (const Loop* loop : loops) {
    vars.push_back(loop->var);
  }
  return vars;
}

LoopBounds BoundsFor(const LoopTree& tree, const Stage& stage, Loop* loop,
                     std::span<Loop* const> ignored) {
  const std::vector<Loop*> loops = stage.Loops();
  std::vector<Loop*> hidden(ignored.begin(), ignored.end());
  hidden.insert(hidden.end(), std::ranges::find(loops, loop) + 1, loops.end());
  // A let inside the first hidden loop is not known where the bounds are
  // needed.
  const Loop* scope = ignored.empty() ? loop : ignored.front();
  auto in_scope = [&](std::vector<Expr> constraints) {
    std::erase_if(constraints, [&](Expr e) {
      return UsesAny(e, hidden) ||
             std::ranges::any_of(FreeVars(e), [&](Expr var) {
               const auto let = tree.lets.find(var);
               return let != tree.lets.end() &&
                      let->second->Under(scope) != nullptr;
             });
    });
    return constraints;
  };
  const std::vector<Expr> constraints = ConstraintsOn(stage, loop);
  LoopBounds bounds = BoundsFrom(in_scope(constraints), loop->var);
  for (Effort effort : {Effort::kLinear, Effort::kIntervals}) {
    if (bounds.is_bounded()) {
      break;
    }
    const LoopBounds implied = BoundsFrom(
        in_scope(Project(constraints, VarsOf(hidden), effort)), loop->var);
    bounds = {bounds.begin ? bounds.begin : implied.begin,
              bounds.end ? bounds.end : implied.end};
  }
  return bounds;
}

}  // namespace

std::vector<Expr> ConstraintsOn(const Stage& stage, const Loop* loop) {
  std::vector<Expr> constraints = stage.points.bounds;
  if (stage.Reduces(loop)) {
    constraints.insert(constraints.end(), stage.terms.bounds.begin(),
                       stage.terms.bounds.end());
  }
  return constraints;
}

LoopBounds BoundsOf(const LoopTree& tree, Loop* loop,
                    std::span<Loop* const> ignored) {
  LoopBounds hull;
  std::vector<LoopBounds> seen;
  for (const Stage* stage : StagesIn(loop)) {
    if (stage->is_passenger()) {
      continue;
    }
    const LoopBounds bounds = BoundsFor(tree, *stage, loop, ignored);
    if (!bounds.is_bounded()) {
      return {};
    }
    if (std::ranges::count(seen, bounds) == 0) {
      hull = seen.empty() ? bounds : Hull(hull, bounds);
      seen.push_back(bounds);
    }
  }
  Simplifier simplifier(tree.context());
  for (Expr* bound : {&hull.begin, &hull.end}) {
    if (*bound && (bound->op() == Op::kMin || bound->op() == Op::kMax)) {
      *bound = simplifier.Simplify(*bound);
    }
  }
  return hull;
}

void KeepImplications(std::span<Loop* const> loops) {
  for (Stage* stage : StagesIn(loops.back())) {
    std::vector<Expr>& bounds = stage->Reduces(loops.back())
                                    ? stage->terms.bounds
                                    : stage->points.bounds;
    std::vector<Expr> involved = bounds;
    std::erase_if(involved, [&](Expr e) { return !UsesAny(e, loops); });
    const std::vector<Loop*> all = stage->Loops();
    for (Expr implied : Project(involved, VarsOf(loops))) {
      if (UsesAny(implied, all)) {
        bounds.push_back(implied);
      }
    }
  }
}

void Reindex(std::span<Loop* const> from, std::span<const Expr> values,
             std::span<const Expr> to, std::span<const Expr> constraints) {
  ExprMap<Expr> substitution;
  for (size_t i = 0; i < from.size(); ++i) {
    substitution[from[i]->var] = values[i];
  }
  for (Stage* stage : StagesIn(from.front())) {
    const bool reduces = std::erase_if(stage->reduction_loops, [&](Expr var) {
                           return substitution.contains(var);
                         }) != 0;
    if (reduces) {
      stage->reduction_loops.insert(stage->reduction_loops.end(), to.begin(),
                                    to.end());
    }
    if (std::ranges::any_of(
            from, [&](Loop* loop) { return UsedIn(stage, loop->var); })) {
      std::vector<Expr>& bounds =
          reduces ? stage->terms.bounds : stage->points.bounds;
      bounds.insert(bounds.end(), constraints.begin(), constraints.end());
    }
  }
  SubstituteIn(from.front(), substitution);
}

void Rename(Loop* loop, Expr var, const std::string& name) {
  loop->var = var;
  loop->value = var;
  loop->direction = 1;
  if (name.empty()) {
    return;
  }
  loop->name = name;
  for (Stage* stage : StagesIn(loop)) {
    std::erase_if(stage->aliases,
                  [&](const auto& alias) { return alias.first == loop; });
  }
}

}  // namespace heddle::sched
