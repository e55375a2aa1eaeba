#include "heddle/passes/schedule/accesses.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle::sched {
namespace {

// Past this many reads in a func, each stands for any element of its array.
constexpr size_t kMaxReads = 200;
// Past this many visits, the conditions of selects are forgotten.
constexpr size_t kMaxConditionalVisits = 2000;

Expr InRange(Expr var, Expr begin, Expr end) {
  const Expr from = Le(begin, var);
  return And(from, Lt(var, end));
}

void Deduplicate(std::vector<Access>& accesses) {
  absl::flat_hash_set<std::tuple<Expr, std::vector<Expr>, Expr>> seen;
  std::erase_if(accesses, [&](const Access& access) {
    return !seen.emplace(access.symbol, access.indices, access.condition)
                .second;
  });
}

void Blur(std::vector<Access>& accesses) {
  absl::flat_hash_set<Expr> seen;
  std::erase_if(accesses, [&](const Access& access) {
    return !seen.insert(access.symbol).second;
  });
  for (Access& access : accesses) {
    Context& context = access.symbol.context();
    access.condition = context.Bool(true);
    for (Expr& index : access.indices) {
      index = context.NewVar("any", kIndexType);
    }
  }
}

void Apply(const ExprMap<Expr>& values, Access& access) {
  access.condition = Substitute(access.condition, values);
  for (Expr& index : access.indices) {
    // In one form, so that a chain of stencils meets the same reads again.
    index = Substitute(index, values);
    const Expr form = LinearForm::Of(index).ToExpr(index.context());
    index = form.may_wrap() ? index : form;
  }
}

}  // namespace

void AccessFinder::AddReads(Expr root, Expr condition, bool passed_via,
                            std::vector<Access>& found) {
  absl::flat_hash_set<std::pair<Expr, Expr>> seen;
  std::vector<std::pair<Expr, Expr>> pending = {{root, condition}};
  while (!pending.empty()) {
    auto [e, path] = pending.back();
    pending.pop_back();
    if (seen.size() > kMaxConditionalVisits) {
      path = condition;
    }
    if (!e.Has(Expr::kTouchesMemory) || !seen.emplace(e, path).second) {
      continue;
    }
    const Op op = e.op();
    if (op == Op::kReduce) {
      const Reduction reduction = Reduction::Of(e);
      for (const Range& range : reduction.ranges) {
        for (Expr part : {range.begin, range.end, range.step}) {
          pending.emplace_back(part, path);
        }
        path = And(path, InRange(range.index, range.begin, range.end));
        if (range.step.is_const() && !range.step.Is(1)) {
          path = And(path, Eq((range.index - range.begin) % range.step, 0));
        }
      }
      pending.emplace_back(reduction.where, path);
      pending.emplace_back(reduction.body, And(path, reduction.where));
      continue;
    }
    const bool lazy = op == Op::kSelect || op == Op::kAnd || op == Op::kOr;
    for (int i = static_cast<int>(e.operands().size()) - 1; i >= 0; --i) {
      Expr inner = path;
      if (lazy && i > 0 && e.operand(i).Has(Expr::kTouchesMemory)) {
        inner = And(path,
                    i == 2 || op == Op::kOr ? Not(e.operand(0)) : e.operand(0));
      }
      pending.emplace_back(e.operand(i), inner);
    }
    if (op != Op::kRead && op != Op::kCall) {
      continue;
    }
    const Expr symbol = AccessSymbol(e);
    const std::span<const Expr> indices = AccessIndices(e);
    const Producer* producer = tree_.FindProducer(symbol);
    if (wanted_(symbol)) {
      if (via_ == nullptr || passed_via) {
        found.push_back({.symbol = symbol,
                         .indices = {indices.begin(), indices.end()},
                         .condition = path,
                         .location = tree_.context().site(AccessSite(e))});
      }
    } else if (producer != nullptr) {
      for (Access access : Summary(*producer, passed_via || producer == via_)) {
        ExprMap<Expr> arguments;
        for (int d = 0; d < producer->rank(); ++d) {
          arguments[producer->source.indices[d]] = indices[d];
        }
        Apply(arguments, access);
        access.condition = And(path, access.condition);
        found.push_back(std::move(access));
      }
    }
  }
}

const std::vector<Access>& AccessFinder::Summary(const Producer& producer,
                                                 bool passed_via) {
  const auto [entry, is_new] = summaries_.try_emplace({&producer, passed_via});
  if (!is_new) {
    return *entry->second;
  }
  // It stays empty for the updates' reads of the func itself.
  std::vector<Access>& summary = lists_.emplace_back();
  entry->second = &summary;

  Context& context = tree_.context();
  std::vector<Access> all;
  for (Stage* stage : producer.Stages()) {
    std::vector<Access> reads;
    stage->ForEachValue(
        [&](Expr& e) { AddReads(e, context.Bool(true), passed_via, reads); });
    if (reads.empty()) {
      continue;
    }
    // Only where every update is pure does a point depend on just its own row.
    const std::vector<Expr>& pure =
        stage->layer == 0 ? producer.source.indices
                          : producer.source.updates[stage->layer - 1].pure;
    ExprMap<Expr> values;
    for (int d = 0; d < producer.rank(); ++d) {
      if (pure[d]) {
        values[pure[d]] = producer.IsPure(d)
                              ? producer.source.indices[d]
                              : context.NewVar("any", kIndexType);
      }
    }
    Expr runs = context.Bool(true);
    for (const Index& index : stage->indices) {
      if (!values.contains(index.var)) {
        runs = And(runs, InRange(index.var, index.begin, index.end));
      }
    }
    for (const Points* points : {&stage->points, &stage->terms}) {
      for (Expr guard : points->guards) {
        runs = And(runs, guard);
      }
    }
    for (Access& read : reads) {
      read.condition = And(runs, read.condition);
      Apply(values, read);
      all.push_back(std::move(read));
    }
  }
  Deduplicate(all);
  if (all.size() > kMaxReads) {
    Blur(all);
  }
  return summary = std::move(all);
}

std::vector<Access> AccessFinder::Of(Stage& stage) {
  const Expr always = tree_.context().Bool(true);
  const Expr chosen = stage.condition ? stage.condition : always;
  std::vector<Access> found;
  if (stage.condition) {
    AddReads(stage.condition, always, false, found);
  }
  for (Expr value : stage.RightSide()) {
    AddReads(value, chosen, false, found);
  }
  Deduplicate(found);
  const size_t steps = found.size();
  for (Expr target : stage.targets) {
    const Expr condition = stage.reducer ? always : chosen;
    for (Expr index : AccessIndices(target)) {
      AddReads(OutsideReduction(tree_, stage, index), condition, false, found);
    }
    if (via_ == nullptr && wanted_(AccessSymbol(target))) {
      found.push_back(
          {.symbol = AccessSymbol(target),
           .indices = {AccessIndices(target).begin(),
                       AccessIndices(target).end()},
           .condition = condition,
           .location = tree_.context().site(AccessSite(target)),
           .writes = true,
           .combine = stage.combine == Op::kSub ? Op::kAdd : stage.combine,
           .type = target.type()});
    }
  }
  if (stage.reducer) {
    for (const auto* list : {&stage.points.guards, &stage.points.bounds}) {
      for (Expr e : *list) {
        AddReads(OutsideReduction(tree_, stage, e), always, false, found);
      }
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    found[i].stage = &stage;
    found[i].in_finish = stage.reducer && i >= steps;
  }
  return found;
}

bool ReadsOwnTarget(const LoopTree& tree, const Stage& stage) {
  if (stage.producer != nullptr && stage.layer == 0) {
    return false;
  }
  AccessFinder finder(tree, [&](Expr symbol) {
    return std::ranges::any_of(stage.targets, [&](Expr target) {
      return AccessSymbol(target) == symbol;
    });
  });
  Stage copy = stage;
  return !std::ranges::all_of(finder.Of(copy), &Access::writes);
}

}  // namespace heddle::sched
