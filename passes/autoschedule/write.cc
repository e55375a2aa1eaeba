#include "heddle/passes/autoschedule/write.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/cpu_loops.h"
#include "heddle/passes/autoschedule/cpu_products.h"
#include "heddle/passes/autoschedule/grid_loops.h"
#include "heddle/passes/autoschedule/grid_products.h"
#include "heddle/passes/autoschedule/shared_loops.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;
using Level = Member::Level;

class Writer {
 public:
  Writer(const Graph& graph, std::span<const Shape> shapes,
         std::span<const Group> groups, Draft& draft)
      : graph_(graph),
        model_(graph.model()),
        shapes_(shapes),
        draft_(draft),
        enclosures_(ScheduleSharedLoops(graph, shapes, groups, draft)),
        is_local_(graph.nodes().size()) {
    for (const Group& group : groups) {
      for (const Member& member : group.members) {
        is_local_[member.node->id] = true;
      }
    }
  }

  void Write(const Group& group) {
    const std::optional<Places> places = WriteAtRoot(*group.anchor, &group);
    for (const Member& member : group.members) {
      if (places) {
        WriteMember(group, member, *places);
      } else {
        WriteAtRoot(*member.node, nullptr);
      }
    }
  }

 private:
  void WriteStorage(const Node& node, Chain placed) {
    if (!node.is_func() || !node.is_ours) {
      return;
    }
    Chain::Names order;
    for (const int d : node.order) {
      order.push_back(node.producer->source.indices[d].name());
    }
    if (!std::ranges::is_sorted(node.order)) {
      placed.AddNames(kReorderStorage, order);
    }
    draft_.Try(placed);
  }

  bool IsOpen(const Step& step) const {
    return !step.name.empty() && enclosures_[step.id] != Enclosure::kFinished;
  }

  // The rows of a product that share a panel in one of these tiles.
  double RowsOf(const Step& step, const Tile& tile) const {
    const std::vector<int> outer = OuterAxes(graph_, step, shapes_[step.id]);
    double rows = 1;
    for (int p = tile.outside; p < std::ssize(outer); ++p) {
      const double trips = step.axes[outer[p]].trips;
      if (outer[p] != shapes_[step.id].vector && !IsBatch(step, outer[p])) {
        rows *= p == tile.position && tile.height > 0
                    ? std::min(static_cast<double>(tile.height), trips)
                    : trips;
      }
    }
    return rows;
  }

  std::optional<Places> WriteOnCpu(const Step& step, const LoopPlan& plan,
                                   double rows) {
    const Shape& shape = shapes_[step.id];
    return step.accumulators.empty()
               ? ScheduleCpuLoops(graph_, step, shape, plan, draft_)
               : ScheduleCpuProduct(graph_, step, shape, plan, rows, is_local_,
                                    draft_);
  }

  std::optional<Places> WriteOnGrid(const Step& step) {
    Shape shape = shapes_[step.id];
    if (!step.accumulators.empty()) {
      if (ScheduleGridProduct(graph_, step, shape, draft_)) {
        return std::nullopt;
      }
      for (const Node* accumulator : step.accumulators) {
        draft_.Try(Chain(accumulator->name).Add(kInline));
      }
    }
    const auto block = ScheduleGridLoops(graph_, step, shape, draft_);
    return block ? std::optional(Places{.tile = *block}) : std::nullopt;
  }

  std::optional<Places> WriteAtRoot(const Node& node, const Group* group) {
    WriteStorage(node, Chain(node.name).Add(kComputeRoot));
    std::optional<Places> places;
    for (const Step* step : node.steps) {
      if (!IsOpen(*step)) {
        continue;
      }
      if (model_.machine.has_grid) {
        places = WriteOnGrid(*step);
        continue;
      }
      const Shape& shape = shapes_[step->id];
      LoopPlan plan = {.has_members =
                           group != nullptr && !group->members.empty()};
      if (enclosures_[step->id] == Enclosure::kSerial) {
        plan.tile = TileAlone(graph_, *step, shape);
        plan.is_parallel = plan.tile.position >= 0;
      }
      if (plan.has_members) {
        plan.tile = group->tile;
        plan.is_parallel = enclosures_[step->id] == Enclosure::kSerial &&
                           group->is_worth_threads;
      }
      places = WriteOnCpu(*step, plan, RowsOf(*step, plan.tile));
    }
    return places;
  }

  void WriteMember(const Group& group, const Member& member,
                   const Places& places) {
    const Node& node = *member.node;
    const std::string& host = group.anchor->steps[0]->name;
    Chain chain(node.name);
    if (member.level == Level::kWindow) {
      chain.Add(kStoreAt, {host, places.tile});
    }
    chain.Add(kComputeAt,
              {host, member.level == Level::kTile ? places.tile : places.row});
    if (model_.machine.has_grid) {
      WriteStorage(node, chain.Add(kCooperate));
      return;
    }
    // Rows that start on a vector's boundary are stored without straddling.
    if (node.order.size() > 1 && model_.lanes() > 1 &&
        member.box[node.order.back()].extent() >= 8 * model_.lanes()) {
      chain.Add(kAlignStorage,
                {node.producer->source.indices[node.order.back()].name(),
                 std::max(model_.machine.vector_bytes /
                              node.steps[0]->target.type().bytes(),
                          1)});
    }
    WriteStorage(node, chain);
    for (const Step* step : node.steps) {
      if (!IsOpen(*step)) {
        continue;
      }
      std::vector<double> trips;
      graph_.Bind(*step, member.box, {}, &trips);
      Step local = *step;
      for (int a = 0; a < local.rank(); ++a) {
        local.axes[a].trips = trips[a];
      }
      if (step->accumulators.empty()) {
        Shape shape = Narrowed(graph_, local, shapes_[step->id]);
        // Rows can go together only if several are computed at once.
        if (shape.shares_loads && member.level != Level::kTile &&
            !shapes_[group.anchor->steps[0]->id].shares_loads) {
          shape.jam = -1;
        }
        ScheduleCpuLoops(graph_, local, shape, {}, draft_);
      } else {
        WriteOnCpu(*step, {}, RowsOf(local, {}));
      }
    }
  }

  const Graph& graph_;
  const Model& model_;
  std::span<const Shape> shapes_;
  Draft& draft_;
  std::vector<Enclosure> enclosures_;
  std::vector<bool> is_local_;  // By node.
};

// Any other func is inlined unasked.
void InlineReductions(const Graph& graph, Draft& draft) {
  for (const Node& node : graph.nodes()) {
    if (node.is_func() && node.is_ours && node.home == Node::Home::kInlined &&
        node.producer->HasReduction()) {
      draft.Try(Chain(node.name).Add(kInline));
    }
  }
}

}  // namespace

void WritePlacements(const Graph& graph, Draft& draft) {
  for (const Node& node : graph.nodes()) {
    if (node.is_func() && node.is_ours && node.home == Node::Home::kMemory) {
      draft.Try(Chain(node.name).Add(kComputeRoot));
    }
  }
  InlineReductions(graph, draft);
}

void WriteGroups(const Graph& graph, std::span<const Shape> shapes,
                 std::span<const Group> groups, Draft& draft) {
  Writer writer(graph, shapes, groups, draft);
  for (const Group& group : groups) {
    writer.Write(group);
  }
  InlineReductions(graph, draft);
}

}  // namespace heddle::autoschedule
