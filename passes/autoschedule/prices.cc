#include "heddle/passes/autoschedule/prices.h"

#include <algorithm>
#include <set>
#include <span>
#include <vector>

namespace heddle::autoschedule {
namespace {

// In slots: a few microseconds of a whole device.
constexpr double kLaunch = 1e6;

}  // namespace

Prices::Prices(const Graph& graph, std::span<const Shape> shapes)
    : graph_(graph), model_(graph.model()), shapes_(shapes) {
  for (const Step& step : graph.steps()) {
    largest_ = std::max(largest_, step.points() * shape(step).cost);
  }
}

double Prices::Of(const Step& step, std::span<const double> trips) const {
  const Shape& own = shape(step);
  double points = 1;
  double rows = 1;  // That share a product's panel.
  for (int a = 0; a < step.rank(); ++a) {
    double unit =
        a == own.jam && !own.shares_loads ? static_cast<double>(own.rows) : 1;
    if (a == own.vector) {
      unit = static_cast<double>(step.accumulators.empty() ? model_.lanes()
                                                           : own.width);
    } else if (!step.accumulators.empty() && !IsBatch(step, a)) {
      rows *= trips[a];
    }
    points *= model_.machine.has_grid ? trips[a] : RoundUp(trips[a], unit);
  }
  double cost = points * own.cost + model_.entry();
  if (own.vector >= 0 && !model_.machine.has_grid) {
    cost += points / std::max(trips[own.vector], 1.0 * model_.lanes()) *
            model_.entry() / 4;
  }
  for (const Node* accumulator : step.accumulators) {
    const double panels =
        4 * accumulator->steps[0]->terms() * step.axes[own.vector].trips;
    cost *= 1 + (panels > model_.near_bytes() ? 12 : 2) / rows;
  }
  return cost;
}

double Prices::Of(const Node& node, const Box& box,
                  std::vector<Bindings>& bindings) const {
  double cost = 0;
  std::vector<double> trips;
  for (const Step* step : node.steps) {
    trips.clear();
    bindings.push_back(graph_.Bind(*step, box, {}, &trips));
    cost += Of(*step, trips);
  }
  return cost;
}

const Prices::Root& Prices::AtRoot(const Node& node) {
  const auto [found, is_new] = roots_.try_emplace(&node);
  Root& root = found->second;
  if (!is_new) {
    return root;
  }
  std::vector<Bindings> bindings;
  root.compute = Of(node, node.box, bindings);
  root.storage = 2 * static_cast<double>(node.steps.size()) *
                     model_.Traffic(node.bytes()) +
                 (model_.machine.has_grid ? kLaunch : 0);
  std::set<Expr, ById> seen(node.producer->source.symbols.begin(),
                            node.producer->source.symbols.end());
  for (const Step* step : node.steps) {
    for (const Access& access : step->work.accesses) {
      if (seen.insert(access.symbol()).second) {
        root.reads +=
            model_.Traffic(std::min(Volume(graph_.BoxOf(access.symbol())),
                                    step->points() * access.repeats) *
                           access.at.type().bytes());
      }
    }
  }
  return root;
}

}  // namespace heddle::autoschedule
