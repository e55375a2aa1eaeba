#include "heddle/passes/analysis/used_boxes.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle {
namespace {

using Access = Accesses::Access;

// What keeps a long chain of funcs from costing more at each stage.
constexpr int kMaxDepth = 16;
constexpr size_t kMaxFacts = 32;

Expr IfShallow(Expr e) { return e && e.depth() <= kMaxDepth ? e : Expr(); }

}  // namespace

UsedBoxes::UsedBoxes(Context& context, Accesses& accesses,
                     Simplifier& simplifier)
    : context_(context),
      accesses_(accesses),
      simplifier_(simplifier),
      bounds_(simplifier, [this](Expr leaf) { return IntervalOf(leaf); }),
      boxes_(accesses.stages().size()) {
  const std::vector<Accesses::Stage>& stages = accesses.stages();
  boxes_[0].used = true;
  for (size_t s = 0; s < stages.size(); ++s) {
    if (s > 0 && accesses.IsUpdate(s - 1)) {
      Include(boxes_[s - 1], boxes_[s]);
    }
    if (!boxes_[s].used) {
      continue;
    }
    for (size_t d = 0; d < stages[s].indices.size(); ++d) {
      if (const Expr index = stages[s].indices[d]) {
        index_intervals_[index] = boxes_[s].intervals[d];
      }
    }
    for (const Access& call : stages[s].accesses) {
      if (!call.is_call() || !call.reads) {
        continue;
      }
      Box box = {.used = true, .facts = FactsAt(s, call.scope.guard)};
      for (Expr index : call.indices) {
        box.intervals.push_back(bounds_.Of(index));
      }
      Include(box, boxes_[accesses.Callee(s, call)]);
    }
  }
}

std::optional<Interval> UsedBoxes::IntervalOf(Expr leaf) {
  if (!leaf.is_var() || accesses_.values().IsFixed(leaf)) {
    return std::nullopt;
  }
  if (const Accesses::Loop* loop = accesses_.LoopOf(leaf)) {
    return Interval{loop->range.begin, loop->range.end - 1};
  }
  const auto found = index_intervals_.find(leaf);
  return found == index_intervals_.end() ? Interval() : found->second;
}

std::vector<Expr> UsedBoxes::FactsAt(size_t stage, Expr guard) {
  std::vector<Expr> facts = boxes_[stage].facts;
  for (Expr conjunct : Flatten(Op::kAnd, guard)) {
    if (facts.size() < kMaxFacts && !conjunct.Is(1) &&
        accesses_.values().IsFixed(conjunct) &&
        !absl::c_linear_search(facts, conjunct)) {
      facts.push_back(conjunct);
    }
  }
  return facts;
}

void UsedBoxes::Include(const Box& more, Box& box) {
  if (!more.used) {
    return;
  }
  if (!box.used) {
    box = more;
  }
  std::erase_if(box.facts, [&](Expr fact) {
    return !absl::c_linear_search(more.facts, fact);
  });
  for (size_t d = 0; d < box.intervals.size(); ++d) {
    const Interval hull = bounds_.Hull(box.intervals[d], more.intervals[d]);
    box.intervals[d] = {IfShallow(hull.min), IfShallow(hull.max)};
  }
}

bool UsedBoxes::Proves(size_t stage, const Access& access, Expr index,
                       Expr extent) {
  const bool low = index.range().min >= 0;
  const bool high = index.range().max < extent.range().min;
  if (!boxes_[stage].used || (low && high)) {
    return true;
  }
  const Interval interval = bounds_.Of(index);
  if ((!low && !interval.min) || (!high && !interval.max)) {
    return false;
  }
  auto in_bounds = [&] {
    return (low || simplifier_.Prove(Le(0, interval.min))) &&
           (high || simplifier_.Prove(Lt(interval.max, extent)));
  };
  if (in_bounds()) {
    return true;
  }
  const Simplifier::Scope scope(simplifier_);
  for (Expr fact : FactsAt(stage, access.scope.guard)) {
    simplifier_.Assume(fact);
  }
  return in_bounds();
}

Expr UsedBoxes::Encloses(size_t stage) const {
  const Box& box = boxes_[stage];
  Expr all = context_.Bool(box.used);
  for (Expr fact : box.facts) {
    all = And(all, fact);
  }
  for (size_t d = 0; d < box.intervals.size(); ++d) {
    const Expr index = accesses_.stages()[stage].indices[d];
    if (index && box.intervals[d].min) {
      all = And(all, Le(box.intervals[d].min, index));
    }
    if (index && box.intervals[d].max) {
      all = And(all, Le(index, box.intervals[d].max));
    }
  }
  return all;
}

const UsedBoxes::Witness& UsedBoxes::WitnessOf(size_t stage) {
  if (witnesses_.empty()) {
    FindWitnesses();
  }
  return witnesses_[stage];
}

void UsedBoxes::FindWitnesses() {
  const std::vector<Accesses::Stage>& stages = accesses_.stages();
  witnesses_.resize(stages.size());
  witnesses_[0].when = context_.Bool(true);
  for (size_t s = 0; s < stages.size(); ++s) {
    if (!witnesses_[s].when) {
      continue;
    }
    // What an update overwrites is not demanded of the stage before it.
    const bool overwrites = stages[s].Overwrites();
    if (accesses_.IsUpdate(s) && !overwrites) {
      Include(witnesses_[s], witnesses_[s + 1]);
    }
    for (const Access& call : stages[s].accesses) {
      if (!call.is_call()) {
        continue;
      }
      const size_t callee = accesses_.Callee(s, call);
      if (stages[callee].func != stages[s].func || !overwrites) {
        Include(WitnessOfCall(s, call), witnesses_[callee]);
      }
    }
  }
}

// The corners of a rectangular nest are visited, and so are the extremes of any
// one of the caller's indices.
UsedBoxes::Witness UsedBoxes::WitnessOfCall(size_t stage, const Access& call) {
  IndexValues& values = accesses_.values();
  ExprMap<Extremes> corners;
  std::vector<Expr> rectangle;
  for (Expr var : FreeVars(call.scope.guard)) {
    const Accesses::Loop* loop = accesses_.LoopOf(var);
    if (loop != nullptr && loop->range.step.Is(1) &&
        values.IsFixed(loop->constraints[0])) {
      corners[var] = {loop->range.begin, loop->range.end - 1};
      rectangle.insert(rectangle.end(), loop->constraints.begin(),
                       loop->constraints.end());
    }
  }
  Witness witness = {.when = witnesses_[stage].when};
  const std::vector<Expr> known = Flatten(Op::kAnd, witness.when);
  for (Expr conjunct : Flatten(Op::kAnd, call.scope.guard)) {
    if (!values.IsFixed(conjunct)) {
      if (!absl::c_linear_search(rectangle, conjunct)) {
        return {};
      }
    } else if (!absl::c_linear_search(known, conjunct)) {
      witness.when = And(witness.when, conjunct);
    }
  }
  if (known.size() > kMaxFacts) {
    return {};
  }

  const std::vector<Expr>& indices = accesses_.stages()[stage].indices;
  for (Expr index : call.indices) {
    ExprMap<Extremes> ends = corners;
    const auto used = std::ranges::find_if(
        indices, [&](Expr var) { return var && Uses(index, var); });
    if (used != indices.end()) {
      ends[*used] = witnesses_[stage].extremes[used - indices.begin()];
    }
    const LinearForm form = LinearForm::Of(index);
    ExprMap<Expr> lows;
    ExprMap<Expr> highs;
    for (const auto& [var, end] : ends) {
      const bool falls = form.CoefficientOf(var) < 0;
      if (end.low) {
        lows[var] = falls ? end.high : end.low;
        highs[var] = falls ? end.low : end.high;
      }
    }
    const Expr low = Substitute(index, lows);
    const Expr high = Substitute(index, highs);
    const bool is_fixed = values.IsFixed(low) && values.IsFixed(high);
    witness.extremes.push_back(is_fixed ? Extremes{low, high} : Extremes());
  }
  return witness;
}

void UsedBoxes::Include(const Witness& more, Witness& witness) {
  if (!witness.when) {
    witness = {more.when, std::vector<Extremes>(more.extremes.size())};
  }
  if (!more.when || more.when != witness.when) {
    return;
  }
  for (size_t d = 0; d < witness.extremes.size(); ++d) {
    Extremes both = more.extremes[d];
    if (!both.low) {
      continue;
    }
    if (const Extremes& old = witness.extremes[d]; old.low) {
      both = {Min(old.low, both.low), Max(old.high, both.high)};
    }
    both = {IfShallow(simplifier_.Simplify(both.low)),
            IfShallow(simplifier_.Simplify(both.high))};
    if (both.low && both.high) {
      witness.extremes[d] = both;
    }
  }
}

}  // namespace heddle
