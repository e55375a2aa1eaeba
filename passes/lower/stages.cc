#include "heddle/passes/lower/stages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/passes/analysis/counts.h"
#include "heddle/passes/lower/grid_loops.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::lower {
namespace {

using sched::Loop;
using sched::Stage;

// A start or finish that would have more copies or lanes stays a plain loop.
constexpr int64_t kMaxCopies = 1024;
// A constant bound from here up is the limit on counts, at most split.
constexpr int64_t kHugeExtent = int64_t{1} << 20;

Contention ContentionIn(std::span<Loop* const> loops) {
  if (std::ranges::count(loops, LoopKind::kParallel, &Loop::kind) != 0) {
    return Contention::kThreads;
  }
  return std::ranges::count(loops, LoopKind::kVector, &Loop::kind) != 0
             ? Contention::kLanes
             : Contention::kNone;
}

void Nest(std::span<const For> loops, Block body, Block& out) {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    For copy = *loop;
    copy.body = std::move(body);
    body = {std::move(copy)};
  }
  std::ranges::move(body, std::back_inserter(out));
}

bool IsReversed(const Stage& stage) { return stage.indices.back().reverse; }

}  // namespace

ValueLowering StageLowering::Values(const Stage& stage, Block& out) {
  return {regions_, arrays_, stage,
          [this, &stage](Expr e) { return scopes_.Real(stage.InLoops(e)); },
          out};
}

void StageLowering::Bind(const Stage& stage, Expr guard, Block& out) {
  ValueLowering values = Values(stage, out);
  if (!stage.raises) {
    values.IgnoreFaults();
  }
  if (!stage.raises || guard) {
    values.MaskEverything();
  }
  const Expr value = values.Lower(stage.values[0], guard);
  out.emplace_back(Let{scopes_.Real(stage.symbol), value});
}

void StageLowering::Write(const Stage& stage, ValueLowering& values,
                          std::vector<Expr> results, Block& out) {
  Context& context = scopes_.context();
  ValueLowering::Place place = values.LowerTarget();
  const bool marks = stage.layer > 0 && stage.producer->can_fail;
  // Everything is read before anything is written.
  if (results.size() > 1 || marks) {
    auto hold = [&](Expr& e) {
      if (e.Has(Expr::kHasLoad)) {
        const Expr var = context.NewVar("value", e.type(), e.range());
        out.emplace_back(Let{var, std::exchange(e, var)});
      }
    };
    std::ranges::for_each(results, hold);
    std::ranges::for_each(place.indices, hold);
    hold(place.mask);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Expr symbol = AccessSymbol(stage.targets[i]);
    if (!stage.combine) {
      out.emplace_back(Store{symbol, place.indices, results[i], place.mask});
      continue;
    }
    if (marks) {
      values.Lower(stage.targets[i]);  // The old value may be a fault.
    }
    const bool atomic = stage.atomic && stage.combine != Op::kDiv;
    std::vector<Loop*> around = stage.Loops();
    std::erase_if(around, [&](Loop* loop) { return stage.Reduces(loop); });
    Combine(out, symbol, place.indices, *stage.combine, results[i], place.mask,
            atomic ? ContentionIn(around) : Contention::kNone);
  }
  // A combining store keeps the element's faults, so threads need not race to
  // mark it.
  if (marks && !stage.combine) {
    out.emplace_back(
        Store{regions_.Of(*stage.producer).faults[0], place.indices,
              context.Int(Scalar::kI32, -stage.layer), place.mask});
  }
}

void StageLowering::Assign(const Stage& stage, Block& out) {
  Block* body = &out;
  if (stage.condition) {
    const Expr condition = Values(stage, out).Lower(stage.condition);
    body = &std::get<If>(out.emplace_back(If{condition})).then_body;
  }
  if (stage.reducer) {
    Step(stage, *body);
    return;
  }
  ValueLowering values = Values(stage, *body);
  std::vector<Expr> results;
  results.reserve(stage.values.size());
  for (Expr value : stage.values) {
    results.push_back(values.Lower(value));
  }
  Write(stage, values, std::move(results), *body);
}

Expr StageLowering::Outside(const Stage& stage, const Running& running,
                            Expr e) {
  return scopes_.Real(Substitute(
      OutsideReduction(scopes_.tree(), stage, stage.InLoops(e)), running.vars));
}

void StageLowering::AtEachPoint(
    const Stage& stage, const Running& running, Block& out,
    absl::FunctionRef<void(ValueLowering&, Block&)> leaf) {
  auto real = [&](Expr e) { return Outside(stage, running, e); };
  const sched::Scan& scan = scopes_.ScanOf(stage).points;
  std::vector<Expr> guards = scan.guards;
  for (size_t i = 0; i + running.expanded.size() < scan.loops.size(); ++i) {
    if (!scopes_.LoopOf(scan.loops[i]).uniform) {
      guards.push_back(Le(scan.bounds[i].begin, scan.loops[i]->var));
      guards.push_back(Lt(scan.loops[i]->var, scan.bounds[i].end));
    }
  }
  Block body;
  ValueLowering quiet(regions_, arrays_, stage, real, body);
  quiet.MaskEverything();
  quiet.IgnoreFaults();
  Expr all = scopes_.context().Bool(true);
  for (Expr guard : guards) {
    all = And(all, quiet.Lower(guard));
  }
  Block& inside = std::get<If>(body.emplace_back(If{all})).then_body;
  ValueLowering values(regions_, arrays_, stage, real, inside);
  leaf(values, inside);
  Nest(running.loops, std::move(body), out);
}

bool StageLowering::CanLiveInTarget(const Stage& stage,
                                    const Running& running) const {
  const sched::LoopTree& tree = scopes_.tree();
  const Expr target = stage.targets[0];
  // Each point has an element of its own, and nobody looks at it meanwhile.
  const bool one_to_one =
      std::ranges::all_of(stage.indices, [&](const sched::Index& index) {
        return index.reduces ||
               std::ranges::count(AccessIndices(target), index.var) != 0;
      });
  const bool alone =
      std::ranges::all_of(StagesIn(stage.FirstReductionLoop()),
                          [&](const Stage* other) { return other == &stage; });
  return one_to_one && alone && running.accumulator.has_combiner() &&
         running.lanes.empty() && stage.values[0] == stage.result &&
         !stage.combine && !stage.repeats && stage.layer == 0 &&
         tree.CheckedIndices(target) == 0 &&
         std::ranges::none_of(
             AccessIndices(target),
             [](Expr e) { return e.Has(Expr::kTouchesMemory); }) &&
         !ReadsOwnTarget(tree, stage);
}

void StageLowering::Start(const Stage& stage, Block& out) {
  Context& context = scopes_.context();
  Loop* first = stage.FirstReductionLoop();
  Scope& scope = scopes_.At(first);
  const Reducer reducer = stage.reducer.value_or(Reducer::kSum);
  Running& running = *(running_[&stage] = std::make_unique<Running>(Running{
                           Accumulator(context, stage.name + ".acc", reducer,
                                       stage.term.type(), IsReversed(stage))}));
  const bool commutes =
      sched::Commutes(sched::CombinerOf(reducer).value_or(Op::kMax),
                      stage.term.type(), scopes_.tree().strict);

  const sched::StageScan& scans = scopes_.ScanOf(stage);
  Box box;
  std::vector<LoopKind> kinds;
  for (Loop* loop : scans.terms.loops) {
    if (stage.Reduces(loop)) {
      continue;
    }
    const sched::LoopBounds& bounds =
        scans.points.bounds[std::ranges::find(scans.points.loops, loop) -
                            scans.points.loops.begin()];
    For copy = {.begin = Outside(stage, running, bounds.begin),
                .end = Outside(stage, running, bounds.end)};
    Mark(scopes_.tree(), *loop, copy);
    copy.var = scopes_.Varying(loop->name, {copy.begin, copy.end - 1});
    if (copy.kind == LoopKind::kUnrolled || copy.kind == LoopKind::kVector) {
      const Expr extent = scopes_.BoundsAt(scope).Of(copy.end - copy.begin).max;
      const int64_t bound =
          extent ? scopes_.UpperBound(extent, scope).value_or(kMaxCopies + 1)
                 : kMaxCopies + 1;
      copy.max_extent = bound <= kMaxCopies ? std::max<int64_t>(bound, 1) : 0;
      copy.kind = bound <= kMaxCopies ? copy.kind : LoopKind::kSerial;
    }
    running.vars[loop->var] = copy.var;
    running.expanded.push_back(loop);
    running.loops.push_back(copy);
    Interval interval = scopes_.BoundsAt(scope).Of(copy.var);
    if (!interval.max || interval.max.range().min >= kHugeExtent) {
      Bounds& at = scopes_.BoundsAt(scope);
      const Expr end =
          at.Of(RelaxCounts(copy.end, at,
                            [&](const Interval& count) {
                              return scopes_.Varying("count", count);
                            }))
              .max;
      interval.max = end ? Max(end, 0) - 1 : interval.max;
    }
    // Where nothing better is known, a loop's own range still holds it.
    interval.min =
        interval.min
            ? interval.min
            : context.Index(static_cast<int64_t>(copy.var.range().min));
    interval.max =
        interval.max
            ? interval.max
            : context.Index(static_cast<int64_t>(copy.var.range().max));
    box.push_back(interval);
    kinds.push_back(copy.kind);
  }
  for (Loop* loop : scans.terms.loops) {
    if (stage.Reduces(loop) && loop->kind == LoopKind::kVector && commutes) {
      const RealLoop& real = scopes_.LoopOf(loop);
      const int64_t lanes =
          scopes_.UpperBound(real.end - real.begin, scopes_.At(loop))
              .value_or(1);
      running.lanes.push_back(loop);
      running.lane_counts.push_back(std::clamp<int64_t>(lanes, 1, kMaxCopies));
      box.push_back(
          {context.Index(0), context.Index(running.lane_counts.back() - 1)});
      kinds.push_back(LoopKind::kVector);
    }
  }

  // An instruction's sums belong in registers, however large the block's tile.
  const bool is_product = std::ranges::any_of(
      running.expanded, [](const Loop* loop) { return !loop->atom.empty(); });
  const Allocator::Request request = {
      .box = box,
      .memory = is_product ? std::optional(Memory::kRegister) : std::nullopt};
  Block allocations;
  for (const Buffer& buffer : running.accumulator.Buffers()) {
    allocations.emplace_back(regions_.allocator().Make(
        buffer.symbol, buffer.element, request, scope));
  }
  const Allocate& allocation = std::get<Allocate>(allocations.front());
  if (allocation.memory == Memory::kHeap && CanLiveInTarget(stage, running)) {
    running.in_target = true;
    running.accumulator.LiveIn(AccessSymbol(stage.targets[0]));
    AtEachPoint(stage, running, out, [&](ValueLowering& values, Block& inside) {
      running.accumulator.Start(inside, values.LowerTarget().indices);
    });
    return;
  }
  // All of it is started, with no guards, so that it can stay in registers.
  std::vector<For> loops;
  std::vector<Expr> at;
  for (const Dimension& dimension : allocation.buffer.dimensions) {
    For loop = {.begin = dimension.min,
                .end = dimension.min + dimension.extent};
    loop.var = at.emplace_back(
        context.NewVar("start", kIndexType,
                       {loop.begin.range().min, loop.end.range().max - 1}));
    const LoopKind kind = kinds[loops.size()];
    if (kind != LoopKind::kParallel && kind != LoopKind::kSerial &&
        dimension.extent.is_const() &&
        dimension.extent.int_value() <= kMaxCopies &&
        allocation.memory != Memory::kHeap) {
      loop.kind = kind;
      loop.max_extent = std::max<int64_t>(dimension.extent.int_value(), 1);
    } else if (loops.size() < running.loops.size() &&
               running.loops[loops.size()].axis != GridAxis::kNone) {
      loop.kind = kind;
      loop.axis = running.loops[loops.size()].axis;
    }
    loops.push_back(loop);
  }
  std::ranges::move(allocations, std::back_inserter(out));
  Block start;
  running.accumulator.Start(start, at);
  Nest(loops, std::move(start), out);
}

void StageLowering::Step(const Stage& stage, Block& out) {
  const Running& running = *running_.at(&stage);
  ValueLowering values = Values(stage, out);
  const Expr term = values.Lower(stage.term);
  const Expr winner =
      running.accumulator.has_combiner() ? Expr() : values.Lower(stage.winner);
  std::vector<Expr> at;
  if (running.in_target) {
    at = values.LowerTarget().indices;
  } else {
    for (Loop* loop : running.expanded) {
      at.push_back(scopes_.LoopOf(loop).var);
    }
    for (Loop* loop : running.lanes) {
      at.push_back(scopes_.LoopOf(loop).var - scopes_.LoopOf(loop).begin);
    }
  }
  std::vector<Loop*> shared = stage.Loops();
  std::erase_if(shared, [&](Loop* loop) {
    return !stage.Reduces(loop) || std::ranges::count(running.lanes, loop) != 0;
  });
  running.accumulator.Step(out, at, term, winner, ContentionIn(shared));
}

void StageLowering::Finish(const Stage& stage, Block& out) {
  Context& context = scopes_.context();
  const Running& running = *running_.at(&stage);
  if (running.in_target) {
    return;
  }
  AtEachPoint(stage, running, out, [&](ValueLowering& values, Block& inside) {
    std::vector<Expr> at;
    at.reserve(running.loops.size() + running.lanes.size());
    for (const For& loop : running.loops) {
      at.push_back(loop.var);
    }
    Expr result;
    if (running.lanes.empty()) {
      result = running.accumulator.Result(at);
    } else {
      const Accumulator total(context, stage.name + ".total",
                              stage.reducer.value_or(Reducer::kSum),
                              stage.term.type(), IsReversed(stage));
      total.AllocateOne(inside);
      total.Start(inside, {});
      std::vector<For> loops;
      for (int64_t count : running.lane_counts) {
        at.push_back(context.NewVar("lane", kIndexType, {0, count - 1}));
        loops.push_back({at.back(), context.Index(0), context.Index(count)});
      }
      if (total.has_combiner()) {
        loops.back().kind = LoopKind::kVector;
        loops.back().max_extent = running.lane_counts.back();
      }
      Block merge;
      total.Merge(merge, running.accumulator, at);
      Nest(loops, std::move(merge), inside);
      result = total.Result({});
    }
    Write(stage, values, {Substitute(stage.values[0], stage.result, result)},
          inside);
  });
}

}  // namespace heddle::lower
