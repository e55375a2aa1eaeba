#include "heddle/passes/autoschedule/shape.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/stride.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::autoschedule {
namespace {

constexpr double kTransposedLoad = 3;
// Folding a vector's lanes takes about this many instructions.
constexpr double kFoldSteps = 10;
// Unrolling makes no step larger than this many nodes.
constexpr double kLargestUnrolled = 2500;
// So many chains of dependent instructions keep the vector units busy.
constexpr int64_t kChains = 4;
constexpr double kLeastSharedLoads = 4;
constexpr double kLeastSums = 10;

// A free axis along which `access` is dense, so that a tile of it can be loaded
// in rows and transposed; or -1.
int TransposingAxis(const Graph& graph, const Step& step, const Access& access,
                    int vector) {
  if (step.carries() || access.repeats > 1 ||
      StrideOf(graph, access.at, step.axes[vector].var) != Stride::kLong) {
    return -1;
  }
  for (int a = step.first; a < step.rank(); ++a) {
    if (a != vector && step.axes[a].trips >= graph.model().lanes() &&
        StrideOf(graph, access.at, step.axes[a].var) == Stride::kUnit) {
      return a;
    }
  }
  return -1;
}

bool MayVectorize(const Graph& graph, const Step& step, int a) {
  const Axis& axis = step.axes[a];
  if (axis.role == Axis::Role::kSerial || axis.trips < 2 ||
      IsTiny(graph.model(), axis) || (Scatters(step) && !axis.is_free())) {
    return false;
  }
  return !step.Bounds(a);
}

// As many accumulators as leave room for a row of factors.
Shape RegisterTile(const Graph& graph, const Step& step) {
  const Model& model = graph.model();
  const Step& body = *step.accumulators[0]->steps[0];
  const int64_t lanes = std::max(
      model.lanes() * 4 / std::max(body.stage->term.type().bytes(), 2), 1);
  const double columns = step.axes[step.tile.column].trips;
  const double height = step.axes[step.tile.row].trips;
  const int registers = std::max(model.machine.vector_registers, 16);
  const bool is_heavy = body.work.operations > 4;
  Shape shape = {.vector = step.tile.column, .jam = step.tile.row};
  std::vector<std::pair<double, std::pair<int64_t, int64_t>>> tiles;
  for (int64_t vectors = 1; vectors <= 4; ++vectors) {
    const int64_t room = registers - vectors - (is_heavy ? 8 : 2);
    for (int64_t rows = 2; rows <= std::min<int64_t>(room / vectors, 8);
         ++rows) {
      // Loads compete with the arithmetic, too few sums wait for each other,
      // and what overhangs is wasted.
      const auto tall = static_cast<double>(rows);
      const auto wide = static_cast<double>(vectors);
      const double cost = (1 + (tall + wide) / (tall * wide)) *
                          std::max(kLeastSums / (tall * wide), 1.0) *
                          RoundUp(columns, wide * static_cast<double>(lanes)) *
                          RoundUp(height, tall);
      tiles.push_back({cost, {rows, vectors * lanes}});
    }
  }
  std::ranges::sort(tiles);
  const auto [rows, width] = tiles[model.Pick(step.name, "tile", 4)].second;
  shape.rows = rows;
  shape.width = width;
  for (const Node* accumulator : step.accumulators) {
    const Step& sum = *accumulator->steps[0];
    shape.cost += sum.terms() * std::max(sum.work.operations - 0.5, 1.0);
  }
  return shape;
}

// How many of its loads another row would share, as a stencil's do.
double SharedLoads(const Step& step, int axis) {
  const Expr var = step.axes[axis].var;
  return static_cast<double>(
      std::ranges::count_if(step.work.accesses, [&](const Access& access) {
        const Expr next = Canonical(Substitute(access.at, var, var + 1));
        return next != access.at && step.work.known.contains(next);
      }));
}

void ChooseJam(const Graph& graph, const Step& step, Shape& shape) {
  const Model& model = graph.model();
  for (const Access& access : step.work.accesses) {
    const int across = TransposingAxis(graph, step, access, shape.vector);
    if (across >= 0 && step.work.size * model.lanes() < kLargestUnrolled) {
      shape.jam = across;
      shape.rows = shape.width = model.lanes();
      shape.transposes = true;
      return;
    }
  }
  const std::vector<int> outer = OuterAxes(graph, step, shape);
  if (outer.size() < 2 || step.carries() || model.machine.has_grid ||
      step.work.size * 4 > kLargestUnrolled || !shape.tiny.empty()) {
    return;
  }
  const int axis = outer[outer.size() - 2];
  const double shared = SharedLoads(step, axis);
  if (shared > 0 && !step.Bounds(axis) &&
      model.Decide(step.name, "jam",
                   shared >= std::max(kLeastSharedLoads,
                                      0.6 * static_cast<double>(
                                                step.work.accesses.size())))) {
    shape.jam = axis;
    shape.rows = 4;
    shape.shares_loads = true;
  }
}

}  // namespace

int64_t LanesAlong(const Graph& graph, const Step& step, int axis) {
  const Model& model = graph.model();
  if (model.machine.has_grid) {
    return kWarp;
  }
  int bytes = std::max(step.work.widest_bytes, step.target.type().bytes());
  // Wider values than the data would crowd the registers.
  const int least = std::max(bytes / 4, 1);
  auto consider = [&](Expr access) {
    if (StrideOf(graph, access, step.axes[axis].var) != Stride::kNone) {
      bytes = std::min(bytes, access.type().bytes());
    }
  };
  consider(step.target);
  for (const Access& access : step.work.accesses) {
    consider(access.at);
  }
  return std::max(model.machine.vector_bytes / std::max(bytes, least), 1);
}

double CostAlong(const Graph& graph, const Step& step, int axis) {
  const Model& model = graph.model();
  // The target stays in a register while the terms go by.
  const double stores =
      Scatters(step) || ReadsItself(step) ? 1 : 1 / step.terms();
  double cost = step.work.operations;
  if (axis < 0) {
    for (const Access& access : step.work.accesses) {
      cost += access.repeats;
    }
    return (cost + stores) * model.scalar();
  }
  const Axis& along = step.axes[axis];
  // Lanes take their turns at an `argmax`.
  const auto reducer = step.stage->reducer;
  if (reducer && along.index->reduces && !sched::CombinerOf(*reducer)) {
    cost += 2 * model.scalar();
  }
  for (const Access& access : step.work.accesses) {
    // What no ordered loop moves is loaded before them.
    const bool is_fixed =
        std::none_of(step.axes.begin() + step.first, step.axes.end(),
                     [&](const Axis& other) {
                       return !other.is_free() && Uses(access.at, other.var);
                     });
    cost += access.repeats / (is_fixed ? step.terms() : 1) *
            (TransposingAxis(graph, step, access, axis) >= 0
                 ? kTransposedLoad
                 : LoadCost(model, StrideOf(graph, access.at, along.var)));
  }
  const Stride store = StrideOf(graph, step.target, along.var);
  cost += stores * LoadCost(model, store) * (store >= Stride::kLong ? 3 : 1) *
          (step.stage->combine && store >= Stride::kLong ? 2 : 1);
  const double lanes = model.lanes();
  cost *=
      along.span.is_bounded() ? RoundUp(along.trips, lanes) / along.trips : 3;
  return along.is_free() ? cost : cost + kFoldSteps * lanes / step.terms();
}

Shape ChooseShape(const Graph& graph, const Step& step, int first) {
  if (!step.accumulators.empty()) {
    return RegisterTile(graph, step);
  }
  const Model& model = graph.model();
  std::vector<std::pair<double, int>> options = {
      {CostAlong(graph, step, -1), 1}};
  Shape shape;
  double copies = 1;
  for (int a = step.rank() - 1; a >= first && !step.name.empty(); --a) {
    const Axis& axis = step.axes[a];
    if (model.lanes() > 1 && MayVectorize(graph, step, a)) {
      options.emplace_back(CostAlong(graph, step, a), -a);
    } else if (axis.is_free() && IsTiny(model, axis) && !step.Bounds(a) &&
               copies * axis.trips <= 16 &&
               copies * axis.trips * step.work.size < kLargestUnrolled) {
      shape.tiny.insert(shape.tiny.begin(), a);
      copies *= axis.trips;
    }
  }
  std::ranges::sort(options);
  const auto [cost, negated] =
      options[options.size() > 1 ? model.Pick(step.name, "vector", 2) : 0];
  shape.cost = cost;
  shape.vector = -negated;
  if (shape.vector < 0) {
    return shape;
  }
  shape.width = LanesAlong(graph, step, shape.vector);
  if (!model.machine.has_grid) {
    // Each term waits for the last, unless several vectors are under way.
    if (step.carries() && step.terms() > 16 && step.work.size < 100) {
      shape.width =
          std::max(shape.width, kChains * model.lanes() * 4 /
                                    std::max(step.work.widest_bytes, 4) /
                                    PowerOfTwo(copies));
    }
    // So do the steps of a polynomial.
    if (step.work.operations >=
            3.0 * static_cast<double>(step.work.accesses.size()) + 12 &&
        step.work.size < 40) {
      shape.width = std::max<int64_t>(shape.width, int64_t{2} * model.lanes());
    }
    shape.width =
        std::min<int64_t>(model.Scale(step.name, "width", shape.width), 256);
    shape = Narrowed(graph, step, shape);
  }
  if (step.axes[shape.vector].is_free()) {
    ChooseJam(graph, step, shape);
  }
  return shape;
}

Shape Narrowed(const Graph& graph, const Step& step, Shape shape) {
  if (shape.vector >= 0 && step.axes[shape.vector].trips == 1) {
    return {.tiny = shape.tiny};
  }
  if (shape.vector >= 0) {
    const Axis& axis = step.axes[shape.vector];
    shape.width = std::min(
        shape.width,
        std::max<int64_t>(
            PowerOfTwo(axis.trips),
            axis.is_constant ? std::min<int64_t>(PowerOfTwo(2 * axis.trips - 1),
                                                 graph.model().lanes())
                             : graph.model().lanes()));
  }
  return shape;
}

bool IsBatch(const Step& step, int axis) {
  return std::ranges::any_of(step.work.accesses, [&](const Access& access) {
    return access.accumulator != nullptr &&
           Uses(access.at, step.axes[step.tile.column].var) &&
           Uses(access.at, step.axes[axis].var);
  });
}

std::vector<int> OuterAxes(const Graph& graph, const Step& step,
                           const Shape& shape) {
  const std::span<const Expr> indices = AccessIndices(step.target);
  const Node* func = graph.FindNode(AccessSymbol(step.target));
  auto position = [&](int a) {
    int last = -1;
    for (int p = 0; p < std::ssize(indices); ++p) {
      if (Uses(indices[func != nullptr ? func->order[p] : p],
               step.axes[a].var)) {
        last = p;
      }
    }
    return a == shape.vector ? std::ssize(indices) : last;
  };
  std::vector<int> axes;
  for (int a = step.first; a < step.rank(); ++a) {
    if (step.axes[a].is_free() && std::ranges::count(shape.tiny, a) == 0) {
      axes.push_back(a);
    }
  }
  std::ranges::stable_sort(axes, {}, position);
  if (!step.accumulators.empty()) {
    std::ranges::stable_sort(axes, {}, [&](int a) {
      if (a == shape.vector || a == shape.jam) {
        return a == shape.vector ? 3 : 2;
      }
      return IsBatch(step, a) ? 0 : 1;
    });
  }
  return axes;
}

}  // namespace heddle::autoschedule
