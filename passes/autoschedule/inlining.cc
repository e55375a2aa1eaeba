#include "heddle/passes/autoschedule/inlining.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/stride.h"

namespace heddle::autoschedule {
namespace {

using Home = Node::Home;

// A store to the first cache, with its share of a loop and its edges.
constexpr double kNearStore = 8;
// No step grows past this many nodes by inlining, which bounds compile time.
constexpr double kLargestStep = 1500;
// A reduction of more terms is worth loops of its own.
constexpr double kMostInlinedTerms = 32;

// The arithmetic that storing `node` would also save in a run of plain funcs
// before it, each of which is only read by the next.
double OperationsUpstream(const Graph& graph, const Node& node) {
  constexpr int kLookAhead = 4;
  double operations = 0;
  Work work = node.steps[0]->work;
  for (int i = 0; i < kLookAhead && work.accesses.size() == 1; ++i) {
    const Node* input = graph.FindNode(work.accesses[0].symbol());
    if (input == nullptr || input->has_updates() || !input->uses.empty() ||
        input->producer->HasReduction()) {
      break;
    }
    Estimator scratch(graph.tree(), {});
    work = {};
    Count(input->producer->source.values, {}, scratch, work);
    operations += work.accesses.size() <= 1 ? work.operations : 0;
  }
  return operations;
}

bool WouldBloat(const Node& node) {
  const double size = node.steps[0]->work.size;
  return std::ranges::any_of(node.uses, [&](const Use& use) {
    const auto copies = static_cast<double>(
        std::ranges::count(node.uses, use.step, &Use::step));
    return use.step->work.size + copies * size > kLargestStep;
  });
}

}  // namespace

bool IsCheaperInlined(const Graph& graph, const Node& node) {
  const Model& model = graph.model();
  const Step& body = *node.steps[0];
  const double terms = body.terms();
  const double operations =
      body.work.operations * terms + OperationsUpstream(graph, node);
  double loads = 0;
  for (const Access& access : body.work.accesses) {
    loads += access.repeats * terms;
  }
  double inlined = 0;
  std::set<std::vector<uint32_t>> points;  // A tuple's values come together.
  for (const Use& use : node.uses) {
    std::vector<uint32_t> point = {static_cast<uint32_t>(use.step->id)};
    std::ranges::transform(use.access.indices(), std::back_inserter(point),
                           &Expr::id);
    const int leading = LeadingAxis(graph, *use.step);
    const Stride stride = leading < 0 ? Stride::kUnit
                                      : StrideOf(graph, use.access.at,
                                                 use.step->axes[leading].var);
    // A gather's loads are gathers too, but a long stride is only its
    // storage's.
    const double load =
        LoadCost(model, stride == Stride::kLong ? Stride::kUnit : stride);
    if (points.insert(point).second) {
      inlined += use.step->points() * use.access.repeats *
                 ShareOfPoints(graph, use) * (operations + (loads - 1) * load);
    }
  }
  double stored =
      Volume(node.box) * (operations + loads + kNearStore) + model.entry();
  if (graph.notes().far.contains(node.name)) {
    stored += 2 * model.Traffic(node.bytes());
  }
  return inlined <= stored;
}

Home ChooseHome(const Graph& graph, const Node& node) {
  const Model& model = graph.model();
  const Step& body = *node.steps[0];
  if (node.has_updates() || graph.notes().kept.contains(node.name)) {
    return Home::kMemory;
  }
  if (!node.is_ours) {
    return node.producer->IsInlined() ? Home::kInlined : Home::kMemory;
  }
  if (!std::isfinite(Volume(node.box)) || node.uses.empty()) {
    return Home::kInlined;
  }
  if (!model.cautious && HostTile(graph, node)) {
    return Home::kRegisters;
  }
  if (WouldBloat(node)) {
    return Home::kMemory;
  }
  bool inlines = IsCheaperInlined(graph, node);
  if (inlines && body.stage->reducer) {
    // Its own loops are worth more than a store, unless most of the box would
    // go unused, or all of it would go to memory and back for a few terms.
    double used = 0;
    for (const Use& use : node.uses) {
      used += use.step->points() * use.access.repeats;
    }
    inlines =
        4 * used < Volume(node.box) || (graph.notes().far.contains(node.name) &&
                                        body.terms() <= kMostInlinedTerms);
  }
  return model.Decide(node.name, "inline", inlines) ? Home::kInlined
                                                    : Home::kMemory;
}

std::optional<Product> HostTile(const Graph& graph, const Node& node) {
  const Step& body = *node.steps[0];
  if (node.uses.size() != 1 || node.stays_out || !body.stage->reducer) {
    return std::nullopt;
  }
  std::optional<Product> product = FindProduct(graph, body, 0);
  if (const auto noted = graph.notes().products.find(node.name);
      noted != graph.notes().products.end() && !body.name.empty()) {
    auto find = [&](const std::string& name) {
      return static_cast<int>(std::ranges::find(body.axes, name, &Axis::name) -
                              body.axes.begin());
    };
    product = {find(noted->second.first), find(noted->second.second)};
  }
  const auto& [host, access] = node.uses[0];
  if (!product || host->name.empty() || host->stage->reducer ||
      access.repeats != 1 || access.accumulator != nullptr) {
    return std::nullopt;
  }
  std::set<int> axes;
  for (Expr index : access.indices()) {
    if (!index.is_const() && !axes.insert(host->AxisOf(index)).second) {
      return std::nullopt;
    }
  }
  for (int a = host->first; a < host->rank(); ++a) {
    if (!axes.contains(a)) {
      return std::nullopt;
    }
  }
  const Product tile = {host->AxisOf(access.indices()[product->row]),
                        host->AxisOf(access.indices()[product->column])};
  auto suits = [&](int a) {
    return a >= host->first && host->axes[a].is_free();
  };
  const bool agrees =
      host->accumulators.empty() ||
      (host->tile.row == tile.row && host->tile.column == tile.column);
  return !axes.contains(-1) && suits(tile.row) && suits(tile.column) && agrees
             ? std::optional(tile)
             : std::nullopt;
}

double ShareOfPoints(const Graph& graph, const Use& use) {
  const Step& step = *use.step;
  const int leading = LeadingAxis(graph, step);
  double share = 1;
  bool is_inside = use.access.repeats > 1;
  for (int a = step.first; a < step.rank(); ++a) {
    const Axis& axis = step.axes[a];
    if (Uses(use.access.at, axis.var)) {
      is_inside = is_inside || a == leading || !axis.is_free();
    } else if (IsTiny(graph.model(), axis)) {
      share /= axis.trips;
    }
  }
  if (!is_inside && leading >= 0 && !graph.model().machine.has_grid) {
    share *= std::min(graph.model().scalar() / step.axes[leading].trips, 1.0) /
             step.terms();
  }
  return share;
}

}  // namespace heddle::autoschedule
