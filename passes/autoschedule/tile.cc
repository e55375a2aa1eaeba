#include "heddle/passes/autoschedule/tile.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "heddle/passes/autoschedule/stride.h"

namespace heddle::autoschedule {
namespace {

// Tasks for each core, so that none waits long for the last.
constexpr double kTasksPerCore = 8;

// A packed panel serves all of a band's rows, so bands are tall. Without hints
// they are shorter, in case there are few columns to share out.
Tile BandOfProduct(const Graph& graph, const Step& step, const Shape& shape,
                   const std::vector<int>& outer) {
  const Model& model = graph.model();
  const double tasks = step.points() / static_cast<double>(shape.width);
  const double rows = static_cast<double>(
      model.Scale(step.name, "band",
                  static_cast<int64_t>(std::clamp(
                      tasks / (kTasksPerCore / 2 * model.machine.cores), 48.0,
                      graph.estimator().is_informed() ? 2048.0 : 512.0))));
  int p = static_cast<int>(outer.size()) - 2;
  double inside = 1;
  while (p > 0 && !IsBatch(step, outer[p - 1]) &&
         inside * step.axes[outer[p]].trips < rows) {
    inside *= step.axes[outer[p--]].trips;
  }
  const double trips = step.axes[outer[p]].trips;
  const double bands = std::ceil(trips * inside / rows);
  const double unit =
      outer[p] == shape.jam ? static_cast<double>(shape.rows) : 1;
  return {.position = p,
          .outside = p,
          .height = bands > 1
                        ? static_cast<int64_t>(RoundUp(trips / bands, unit))
                        : 0};
}

}  // namespace

double OwnCost(const Step& step, const Shape& shape) {
  double cost = shape.cost;
  for (int a = step.first; a < step.rank(); ++a) {
    cost *= step.axes[a].trips;
  }
  return cost;
}

bool Streams(const Graph& graph, const Step& step, const Shape& shape) {
  if (shape.vector < 0 || !step.axes[shape.vector].is_free() ||
      !step.accumulators.empty() || step.terms() < 64) {
    return false;
  }
  const Axis& along = step.axes[shape.vector];
  auto is_large = [&](const Access& access) {
    double bytes = access.at.type().bytes() * along.trips;
    for (int a = step.first; a < step.rank(); ++a) {
      const Axis& axis = step.axes[a];
      if (!axis.is_free() &&
          StrideOf(graph, access.at, axis.var) >= Stride::kLong) {
        bytes *= axis.trips;
      }
    }
    return StrideOf(graph, access.at, along.var) == Stride::kUnit &&
           bytes > graph.model().near_bytes() / 2 &&
           bytes > 16 * access.at.type().bytes() * along.trips;
  };
  return graph.model().Decide(
      step.name, "stream",
      along.trips >= 4 * static_cast<double>(shape.width) &&
          std::ranges::any_of(step.work.accesses, is_large));
}

int64_t BlockThreads(const Model& model) {
  return PowerOfTwo(
      static_cast<double>(std::min<int64_t>(model.machine.block_threads, 256)));
}

Tile BlockOf(const Graph& graph, const Step& step, const Shape& shape) {
  const std::vector<int> outer = OuterAxes(graph, step, shape);
  const int last = static_cast<int>(outer.size()) - 1;
  const int64_t threads = BlockThreads(graph.model());
  if (last == 0 || threads <= kWarp) {
    const double trips = step.axes[outer[last]].trips;
    // Few long threads do better in many small blocks.
    const bool is_sparse = trips < 64.0 * graph.model().machine.cores;
    return {last, last, is_sparse ? std::min<int64_t>(threads, 64) : threads};
  }
  const int64_t width = std::min(
      shape.transposes ? kWarp : graph.model().Scale(step.name, "block", kWarp),
      threads);
  return {last - 1, last - 1, threads / width, width};
}

Tile TileAlone(const Graph& graph, const Step& step, const Shape& shape) {
  const Model& model = graph.model();
  const std::vector<int> outer = OuterAxes(graph, step, shape);
  const double total = OwnCost(step, shape);
  if (outer.empty() || total < 4 * model.task()) {
    return {};
  }
  if (!step.accumulators.empty()) {
    return BandOfProduct(graph, step, shape, outer);
  }
  const double wanted =
      std::clamp(total / (kTasksPerCore * model.machine.cores), model.task(),
                 (graph.estimator().is_informed() ? 16 : 4) * model.task());
  const bool streams = Streams(graph, step, shape);
  int p = 0;
  double slice = total / step.axes[outer[0]].trips;
  while (p + 1 < std::ssize(outer) && slice >= 2 * wanted &&
         (outer[p + 1] != shape.vector ||
          total / slice < 2 * model.machine.cores)) {
    slice /= step.axes[outer[++p]].trips;
  }
  int64_t least = outer[p] == shape.jam ? shape.rows : 1;
  if (outer[p] == shape.vector) {
    // Short pieces of long rows defeat the prefetcher.
    const double share = step.axes[outer[p]].trips / model.machine.cores;
    least = std::max(shape.width,
                     streams ? PowerOfTwo(std::min(share, 1024.0)) : 1);
  }
  return {
      .position = p,
      .outside = p,
      .height = std::max(
          model.Scale(step.name, "task", PowerOfTwo(wanted / slice)), least)};
}

}  // namespace heddle::autoschedule
