#include "heddle/passes/autoschedule/grid_loops.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/stride.h"
#include "heddle/passes/autoschedule/tile.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;
using Names = Chain::Names;

// With fewer threads than this, a device is mostly idle.
constexpr double kEnoughThreads = 16384;

Names NamesOf(const Step& step, const std::vector<int>& axes) {
  Names names;
  for (const int a : axes) {
    names.push_back(step.axes[a].name);
  }
  return names;
}

// The step's own loops: `outer`, and then the ordered and the tiny ones.
Names InOrder(const Step& step, const Shape& shape, Names outer,
              int last = -1) {
  for (int a = step.first; a < step.rank(); ++a) {
    if (!step.axes[a].is_free() && a != last) {
      outer.push_back(step.axes[a].name);
    }
  }
  if (last >= 0) {
    outer.push_back(step.axes[last].name);
  }
  const Names tiny = NamesOf(step, shape.tiny);
  outer.insert(outer.end(), tiny.begin(), tiny.end());
  return outer;
}

// The loop whose terms neighbouring threads should share; or -1.
int SharedTerms(const Step& step, const Shape& shape, double results) {
  int axis = shape.vector;
  if (Scatters(step) && results < kEnoughThreads) {
    for (int a = step.first; a < step.rank(); ++a) {
      axis = step.axes[a].is_free() ? axis : a;
    }
  }
  return axis >= 0 && step.axes[axis].role == Axis::Role::kReduction &&
                 step.axes[axis].trips >= kWarp
             ? axis
             : -1;
}

// A block, or if there are many results a warp, for each.
Chain ShareTerms(const Graph& graph, const Step& step, const Shape& shape,
                 Names outer, int axis, double results) {
  const int64_t threads = BlockThreads(graph.model());
  const Axis& terms = step.axes[axis];
  const bool by_warps =
      results >= 1024 && threads >= int64_t{4} * kWarp && !Scatters(step);
  Chain chain(step);
  if (!step.stage->reducer) {
    chain.Add(kAtomic);
  }
  Names order = InOrder(step, shape, outer, axis);
  const Chain::Halves run = chain.Split(
      terms.name,
      by_warps ? kWarp : std::min(threads, PowerOfTwo(terms.trips)));
  std::ranges::replace(order, terms.name, run.outer);
  auto place = order.insert(order.begin() + std::ssize(outer), run.inner);
  std::string warp;
  if (by_warps) {
    const Chain::Halves rows = chain.Split(outer.back(), 4);
    outer.back() = place[-1] = rows.outer;
    order.insert(place, warp = rows.inner);
  } else if (Scatters(step) && outer.empty()) {
    // The stores are atomic anyway, so blocks can share the terms too.
    outer = {order[1]};
    if (order[1] == run.outer) {
      const Chain::Halves passes = chain.Split(run.outer, 16);
      outer = {passes.outer};
      order[1] = passes.inner;
    } else {
      order.erase(order.begin() + 1);
    }
    order.insert(order.begin(), outer[0]);
  }
  // A reduction's tiny loops stay outside it, so that its threads can combine.
  if (step.stage->reducer) {
    std::rotate(order.begin() + std::ssize(outer) + (by_warps ? 1 : 0),
                order.end() - std::ssize(shape.tiny), order.end());
  }
  chain.Reorder(order);
  BindAll(chain, outer, "block.x");
  if (by_warps) {
    chain.Add(kBind, {warp, "thread.y"});
  }
  return chain.Add(kBind, {run.inner, "thread.x"});
}

// Rows come into shared memory along their length, and leave it across.
void StageTransposed(const Graph& graph, const Step& step, const Shape& shape,
                     const std::string& block, Draft& draft) {
  for (const Access& access : step.work.accesses) {
    const Expr symbol = access.symbol();
    const auto named = sched::FindSymbol(graph.tree(), {symbol.name()});
    if (access.at.op() == Op::kRead && named.ok() && *named == symbol &&
        !graph.tree().FindArray(symbol)->is_writable() &&
        StrideOf(graph, access.at, step.axes[shape.jam].var) == Stride::kUnit &&
        std::ranges::count(step.work.accesses, symbol, &Access::symbol) == 1) {
      const std::string name = draft.NewStage(symbol.name() + "_tile");
      const std::string last =
          "d" + std::to_string(access.indices().size() - 1);
      draft.Try({Chain(symbol.name()).Add(kIn, {step.name}).Makes(name),
                 Chain(name)
                     .Add(kComputeAt, {step.name, block})
                     .Add(kPadStorage, {last, 1})
                     .Add(kCooperate)});
    }
  }
}

// A thread for each result. Returns the innermost block loop.
std::string SpreadResults(const Graph& graph, const Step& step,
                          const Shape& shape, Names outer, bool fuses,
                          Chain& chain) {
  const Tile tile = BlockOf(graph, step, shape);
  const std::string x = outer.back();
  if (shape.transposes) {
    std::erase(outer, step.axes[shape.jam].name);
    outer.insert(outer.end() - 1, step.axes[shape.jam].name);
  }
  chain.Reorder(InOrder(step, shape, outer));
  const Names rest(outer.begin(), outer.begin() + tile.outside);
  if (fuses) {
    BindAll(chain, rest, tile.width > 0 ? "block.z" : "block.y");
  }
  std::string block;
  if (shape.transposes && tile.width > 0) {
    const Chain::Halves rows = chain.Split(outer[tile.position], tile.width);
    const Chain::Halves columns = chain.Split(x, tile.width);
    const Chain::Halves passes = chain.Split(rows.inner, tile.height);
    chain.Reorder({columns.outer, passes.inner, columns.inner, passes.outer})
        .Add(kBind, {rows.outer, "block.y"})
        .Add(kBind, {block = columns.outer, "block.x"})
        .Add(kBind, {passes.inner, "thread.y"})
        .Add(kBind, {columns.inner, "thread.x"})
        .Add(kUnroll, {passes.outer});
  } else if (tile.width > 0) {
    block = chain.GpuTile(outer[tile.position], x, tile.height, tile.width);
  } else {
    block = chain.GpuTile(x, tile.height);
  }
  for (const std::string& loop : NamesOf(step, shape.tiny)) {
    chain.Add(kUnroll, {loop});
  }
  return block;
}

}  // namespace

void BindAll(Chain& chain, const Names& loops, const char* axis) {
  if (!loops.empty()) {
    const std::string loop = chain.Fuse(loops, "batch");
    chain.Add(kBind, {loop, axis});
  }
}

std::optional<std::string> ScheduleGridLoops(const Graph& graph,
                                             const Step& step,
                                             const Shape& shape, Draft& draft) {
  const std::vector<int> axes = OuterAxes(graph, step, shape);
  const Names outer = NamesOf(step, axes);
  double results = 1;
  for (const int a : axes) {
    results *= step.axes[a].trips;
  }
  if (const int axis = SharedTerms(step, shape, results);
      axis >= 0 &&
      draft.Try(ShareTerms(graph, step, shape, outer, axis, results))) {
    return std::nullopt;
  }
  if (outer.empty()) {
    return std::nullopt;
  }
  for (const bool fuses : {true, false}) {
    Chain chain(step);
    std::string block = SpreadResults(graph, step, shape, outer, fuses, chain);
    if (draft.Try(chain)) {
      if (shape.transposes && !graph.model().cautious) {
        StageTransposed(graph, step, shape, block, draft);
      }
      return block;
    }
  }
  Chain in_place(step);
  in_place.GpuTile(outer.front(), BlockThreads(graph.model()));
  draft.Try(in_place);
  return std::nullopt;
}

}  // namespace heddle::autoschedule
