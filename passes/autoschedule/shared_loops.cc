#include "heddle/passes/autoschedule/shared_loops.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/stride.h"
#include "heddle/passes/autoschedule/tile.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;

// With fewer iterations than this, the loops inside may have more to share.
constexpr double kLeastOnGrid = 64;

// One loop, and the steps in it.
struct SharedLoop {
  const Axis& axis() const { return steps[0]->axes[depth]; }

  int depth = 0;
  std::vector<const Step*> steps;
  bool is_outermost = false;  // Of a stage at root.
};

class Scheduler {
 public:
  Scheduler(const Graph& graph, std::span<const Shape> shapes, Draft& draft)
      : graph_(graph),
        model_(graph.model()),
        shapes_(shapes),
        draft_(draft),
        enclosures_(graph.steps().size()) {}

  void Add(const Node& node, bool at_root, bool has_members) {
    for (const Step* step : node.steps) {
      for (int a = 0; a < step->first && !step->name.empty(); ++a) {
        const auto [place, is_new] =
            places_.try_emplace(step->axes[a].loop, loops_.size());
        if (is_new) {
          loops_.push_back({.depth = a, .is_outermost = at_root});
        }
        loops_[place->second].steps.push_back(step);
      }
      has_members_[step] = has_members;
    }
  }

  std::vector<Enclosure> Run() && {
    for (const SharedLoop& loop : loops_) {
      const auto assignments =
          std::ranges::count(sched::StagesIn(loop.axis().loop),
                             sched::Stage::Kind::kAssign, &sched::Stage::kind);
      if (assignments == std::ssize(loop.steps) &&
          enclosures_[loop.steps[0]->id] != Enclosure::kFinished) {
        model_.machine.has_grid ? Bind(loop) : Mark(loop);
      }
    }
    return std::move(enclosures_);
  }

 private:
  static Chain ChainFor(const SharedLoop& loop) {
    Chain chain(*loop.steps[0]);
    for (const Step* step : loop.steps) {
      for (const Axis& axis : step->axes) {
        chain.Avoid(axis.name);
      }
    }
    return chain;
  }

  // One iteration of the loop. Steps that `along` it have vectors there.
  double CostOfTrip(const SharedLoop& loop, bool along) const {
    double total = 0;
    for (const Step* step : loop.steps) {
      double cost =
          along ? CostAlong(graph_, *step, loop.depth) : shapes_[step->id].cost;
      for (int a = loop.depth + 1; a < step->rank(); ++a) {
        cost *= step->axes[a].trips;
      }
      total += cost;
    }
    return total;
  }

  bool PaysAsVector(const SharedLoop& loop) const {
    return model_.lanes() > 1 && !IsTiny(model_, loop.axis()) &&
           std::ranges::none_of(loop.steps,
                                [&](const Step* step) {
                                  return step->Bounds(loop.depth) ||
                                         Scatters(*step) ||
                                         has_members_.at(step) ||
                                         !step->accumulators.empty();
                                }) &&
           model_.Decide(
               loop.steps[0]->name, "share vectors",
               1.2 * CostOfTrip(loop, true) < CostOfTrip(loop, false));
  }

  void Finish(const SharedLoop& loop, const Chain& chain, Enclosure enclosure) {
    if (draft_.Try(chain)) {
      for (const Step* step : loop.steps) {
        enclosures_[step->id] = enclosure;
      }
    }
  }

  void Mark(const SharedLoop& loop) {
    const Axis& axis = loop.axis();
    const bool has_vectors =
        PaysAsVector(loop) &&
        Allows(graph_.tree(), *axis.loop, LoopKind::kVector);
    const double trip = CostOfTrip(loop, has_vectors);
    const bool has_threads =
        loop.is_outermost &&
        enclosures_[loop.steps[0]->id] == Enclosure::kSerial &&
        axis.trips >= 2 * model_.machine.cores &&
        axis.trips * trip >= 4 * model_.task() &&
        Allows(graph_.tree(), *axis.loop, LoopKind::kParallel);
    const int64_t width =
        has_vectors ? LanesAlong(graph_, *loop.steps[0], loop.depth) : 1;
    const int64_t chunk = std::max(PowerOfTwo(2 * model_.task() / trip), width);
    Chain chain = ChainFor(loop);
    if (has_vectors && has_threads) {
      const auto [outer, inner] = chain.Split(axis.name, chunk);
      chain.Add(kParallel, {outer}).Add(kVectorize, {inner, width});
    } else if (has_vectors) {
      chain.Add(kVectorize, {axis.name, width});
    } else if (has_threads) {
      chunk > 1 ? chain.Add(kParallel, {axis.name, chunk})
                : chain.Add(kParallel, {axis.name});
    } else {
      return;
    }
    Finish(loop, chain,
           has_vectors ? Enclosure::kFinished : Enclosure::kParallel);
  }

  // The next loop in, if it holds the same steps and is independent too.
  const SharedLoop* PartnerOf(const SharedLoop& loop) const {
    const Step& step = *loop.steps[0];
    if (loop.depth + 1 >= step.first || step.Bounds(loop.depth)) {
      return nullptr;
    }
    const SharedLoop& inner =
        loops_[places_.at(step.axes[loop.depth + 1].loop)];
    return inner.steps == loop.steps &&
                   loop.axis().loop->children.size() == 1 &&
                   Allows(graph_.tree(), *inner.axis().loop,
                          LoopKind::kParallel)
               ? &inner
               : nullptr;
  }

  void Bind(const SharedLoop& loop) {
    const Axis& axis = loop.axis();
    auto has_more_inside = [&](const Step* step) {
      return has_members_.at(step) || !step->accumulators.empty() ||
             (axis.trips < kLeastOnGrid && step->points() > 64 * axis.trips);
    };
    if (!loop.is_outermost ||
        std::ranges::any_of(loop.steps, has_more_inside) ||
        !Allows(graph_.tree(), *axis.loop, LoopKind::kParallel)) {
      return;
    }
    Chain chain = ChainFor(loop);
    const int64_t threads = BlockThreads(model_);
    if (const SharedLoop* inner = PartnerOf(loop)) {
      chain.GpuTile(axis.name, inner->axis().name,
                    std::max<int64_t>(threads / kWarp, 1),
                    std::min<int64_t>(threads, kWarp));
    } else {
      chain.GpuTile(axis.name, threads);
    }
    Finish(loop, chain, Enclosure::kFinished);
  }

  const Graph& graph_;
  const Model& model_;
  std::span<const Shape> shapes_;
  Draft& draft_;
  std::vector<Enclosure> enclosures_;
  std::vector<SharedLoop> loops_;  // Each after those around it.
  absl::flat_hash_map<const sched::Loop*, size_t> places_;
  absl::flat_hash_map<const Step*, bool> has_members_;
};

}  // namespace

std::vector<Enclosure> ScheduleSharedLoops(const Graph& graph,
                                           std::span<const Shape> shapes,
                                           std::span<const Group> groups,
                                           Draft& draft) {
  Scheduler scheduler(graph, shapes, draft);
  for (const Group& group : groups) {
    scheduler.Add(*group.anchor, true, !group.members.empty());
    for (const Member& member : group.members) {
      scheduler.Add(*member.node, false, false);
    }
  }
  return std::move(scheduler).Run();
}

}  // namespace heddle::autoschedule
