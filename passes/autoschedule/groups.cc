#include "heddle/passes/autoschedule/groups.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/passes/autoschedule/prices.h"

namespace heddle::autoschedule {
namespace {

using Level = Member::Level;

// A run of memory takes as long to start as to move this many bytes.
constexpr double kPrefetchedBytes = 256;
// Lowering's time grows faster than a group does.
constexpr size_t kMostMembers = 24;

// One anchor's group under one tile.
class Trial {
 public:
  Trial(const Graph& graph, Prices& prices, const Node& anchor,
        const std::vector<int>& outer, const Tile& tile)
      : graph_(graph),
        model_(graph.model()),
        prices_(prices),
        group_{&anchor, tile} {
    Start(*anchor.steps[0], outer);
    while (!candidates_.empty() && group_.members.size() < kMostMembers) {
      Consider(graph.nodes()[candidates_.extract(candidates_.begin()).value()]);
    }
    DropLosses();
    group_.is_worth_threads = work_ * tasks_ / tiles_ > 4 * model_.task();
  }

  Group& group() { return group_; }

  // What the group saves, less what its tiles cost in idle cores.
  double saving() const {
    const double cores = model_.machine.cores;
    const double idle =
        RoundUp(tasks_, cores) / tasks_ - 1 + cores / tasks_ / 8;
    const bool waits = group_.is_worth_threads && !model_.machine.has_grid;
    return saving_ - (waits ? idle * work_ : 0);
  }

 private:
  // The values of a step's indices in one tile, and if it runs by rows, in one.
  struct Pass {
    Bindings tile;
    std::optional<Bindings> row;
  };

  static Span Piece(const Axis& axis, double length) {
    const double spare = axis.span.extent() - length;
    if (spare <= 0) {
      return axis.span;
    }
    const double start =
        axis.span.is_bounded() ? axis.span.min + std::floor(spare / 2) : 0;
    return {start, start + length - 1};
  }

  void Start(const Step& step, const std::vector<int>& outer) {
    const Tile& tile = group_.tile;
    const Shape& shape = prices_.shape(step);
    Bindings limits;
    auto cut = [&](int a, double length) {
      const Axis& axis = step.axes[a];
      limits.emplace_back(axis.var, Piece(axis, length));
      const double pieces = std::ceil(axis.trips / length);
      tasks_ *= a < step.first ? 1 : pieces;
      tiles_ *= pieces;
      filled_ *= axis.trips / pieces / std::min(length, axis.trips);
    };
    for (int a = 0; a < step.first; ++a) {
      cut(a, 1);
    }
    for (int p = 0; p < tile.outside; ++p) {
      cut(outer[p], 1);
    }
    if (tile.width > 0) {
      cut(shape.vector, static_cast<double>(tile.width));
    }
    const int axis = outer[tile.position];
    const auto height = static_cast<double>(tile.height);
    cut(axis, height);

    std::vector<double> trips;
    std::vector<double> whole;
    Pass& pass = passes_[&step];
    pass.tile = graph_.Bind(step, step.node->box, limits, &trips);
    graph_.Bind(step, step.node->box, {}, &whole);
    work_ = filled_ * tiles_ * prices_.Of(step, trips);
    saving_ = prices_.Of(step, whole) - work_;
    if (shape.vector >= 0 && !model_.machine.has_grid) {
      const double bytes = step.node->element_bytes;
      saving_ -= 2 * model_.Traffic(step.node->bytes()) * kPrefetchedBytes *
                 (1 / trips[shape.vector] - 1 / whole[shape.vector]) / bytes;
    }
    const double row = axis == shape.jam ? static_cast<double>(shape.rows) : 1;
    if (axis != shape.vector && step.accumulators.empty() && height > row &&
        !model_.machine.has_grid) {
      limits.back().second = Piece(step.axes[axis], row);
      pass.row = graph_.Bind(step, step.node->box, limits);
      rows_ = std::ceil(std::min(height, step.axes[axis].trips) / row);
    }
    Offer(step);
  }

  // Drops each member that loses more than those it lets in can save.
  void DropLosses() {
    std::vector<Member>& members = group_.members;
    for (size_t i = members.size(); i-- > 0;) {
      if (savings_[i] > 0) {
        continue;
      }
      std::set<const Node*> behind = {members[i].node};
      double total = savings_[i];
      for (size_t j = i + 1; j < members.size(); ++j) {
        if (std::ranges::any_of(members[j].node->uses, [&](const Use& use) {
              return behind.contains(use.step->node);
            })) {
          behind.insert(members[j].node);
          total += savings_[j];
        }
      }
      for (size_t j = members.size(); total <= 0 && j-- > i;) {
        if (behind.contains(members[j].node)) {
          members.erase(members.begin() + static_cast<ptrdiff_t>(j));
          savings_.erase(savings_.begin() + static_cast<ptrdiff_t>(j));
        }
      }
    }
    saving_ = std::accumulate(savings_.begin(), savings_.end(), saving_);
  }

  void Offer(const Step& step) {
    for (const Access& access : step.work.accesses) {
      const Node* input = graph_.FindNode(access.symbol());
      if (input != nullptr && input != step.node) {
        candidates_.insert(input->id);
      }
    }
  }

  bool MayJoin(const Node& node) const {
    const Step& step = *node.steps[0];
    if (model_.machine.has_grid) {
      const int vector = prices_.shape(step).vector;
      if (node.has_updates() || !step.accumulators.empty() || vector < 0 ||
          !step.axes[vector].is_free()) {
        return false;
      }
    }
    return node.is_ours && !node.stays_out &&
           std::ranges::all_of(node.uses, [&](const Use& use) {
             return passes_.contains(use.step);
           });
  }

  // What it costs to keep that many more bytes at hand.
  double Crowding(const Node& node, double bytes) const {
    const double all = 2 * static_cast<double>(node.steps.size()) *
                       node.bytes() * model_.lanes() / 4;
    const double share = (bytes_ + bytes) / model_.near_bytes();
    if (model_.machine.has_grid) {
      return share > 1 ? HUGE_VAL : 0;
    }
    if (share > 0.75) {
      return all * std::min(0.4 + share / 8, 1.5);
    }
    return bytes > static_cast<double>(model_.machine.first_cache_bytes)
               ? all / 16
               : 0;
  }

  // A window moves along one dimension, which vectors do not run along.
  bool MaySlide(const Node& node, const Box& tile, const Box& row) const {
    int moves = 0;
    for (size_t d = 0; d < tile.size(); ++d) {
      if (tile[d].extent() > row[d].extent()) {
        moves += std::cmp_equal(d, node.order.back()) ? 2 : 1;
      }
    }
    return moves <= 1 && !node.has_updates() && !node.producer->can_fail &&
           rows_ * Volume(row) > 1.1 * Volume(tile);
  }

  void Consider(const Node& node) {
    if (!MayJoin(node)) {
      return;
    }
    Box tile;
    Box row;
    bool has_rows = node.steps[0]->accumulators.empty();
    for (const Use& use : node.uses) {
      const Pass& pass = passes_.at(use.step);
      graph_.Cover(use.access, pass.tile, tile);
      has_rows = has_rows && pass.row;
      if (has_rows) {
        graph_.Cover(use.access, *pass.row, row);
      }
    }
    graph_.CoverUpdates(node, tile);
    std::vector<Bindings> in_tile;
    std::vector<Bindings> in_row;
    const double tiles = tiles_ * filled_;
    const double by_tiles = tiles * prices_.Of(node, tile, in_tile);
    double work = by_tiles;
    double bytes = Volume(tile) * node.element_bytes;
    double cost = work + Crowding(node, bytes);
    Level level = Level::kTile;
    if (has_rows) {
      graph_.CoverUpdates(node, row);
      const bool slides = MaySlide(node, tile, row);
      double by_rows = tiles * rows_ * prices_.Of(node, row, in_row);
      by_rows = slides ? by_tiles + tiles * rows_ * model_.entry() : by_rows;
      // A fold is a power of two.
      const double kept = Volume(row) * node.element_bytes * (slides ? 1.4 : 1);
      if (model_.Decide(node.name, "rows",
                        by_rows + Crowding(node, kept) <=
                            1.1 * cost + prices_.negligible())) {
        level = slides ? Level::kWindow : Level::kRow;
        work = by_rows;
        bytes = kept;
        cost = work + Crowding(node, bytes);
      }
    }
    // Its inputs are in the cache for one pass over them, and no more.
    const Prices::Root& root = prices_.AtRoot(node);
    const double again =
        std::max(tiles * Volume(tile) / Volume(node.box) - 1, 0.0);
    const double saving =
        root.compute + root.storage + root.reads * (1 - again) - cost;
    // A small loss may let its inputs in.
    if (!(saving > -work_ / 10 - prices_.negligible()) ||
        !model_.Decide(node.name, "fuse", true)) {
      return;
    }
    savings_.push_back(saving);
    work_ += work;
    bytes_ += bytes;
    group_.members.push_back(
        {&node, level, level == Level::kTile ? tile : row});
    for (size_t i = 0; i < node.steps.size(); ++i) {
      Pass& pass = passes_[node.steps[i]];
      pass.tile = std::move(in_tile[i]);
      if (level != Level::kTile) {
        pass.row = std::move(in_row[i]);
      }
      Offer(*node.steps[i]);
    }
  }

  const Graph& graph_;
  const Model& model_;
  Prices& prices_;
  Group group_;
  absl::flat_hash_map<const Step*, Pass> passes_;
  std::set<int> candidates_;
  std::vector<double> savings_;  // By member.
  double tiles_ = 1;
  double filled_ = 1;  // The mean share of a tile that is inside the step.
  double tasks_ = 1;   // The tiles that can run at once.
  double rows_ = 1;    // In a tile.
  double bytes_ = 0;
  double work_ = 0;
  double saving_ = 0;
};

std::vector<Tile> TilesToTry(const Graph& graph, const Step& step,
                             const Shape& shape,
                             const std::vector<int>& outer) {
  const int count = static_cast<int>(outer.size());
  if (graph.model().machine.has_grid) {
    const bool suits = outer.back() == shape.vector &&
                       step.accumulators.empty() && !shape.transposes;
    return suits ? std::vector{BlockOf(graph, step, shape)}
                 : std::vector<Tile>();
  }
  // Without hints, tiles stay small enough for a small picture to have several.
  const bool is_informed = graph.estimator().is_informed();
  std::vector<Tile> tiles;
  for (int p = 0; p < count; ++p) {
    const double trips = step.axes[outer[p]].trips;
    std::vector<int64_t> heights = {1, 8, 24, 32, 64, 96, 128, 256, 640};
    int64_t unit = outer[p] == shape.jam ? shape.rows : 1;
    if (outer[p] == shape.vector) {
      heights = {16, 64, 256, 1024, 4096, 16384};
      unit = shape.width;
    } else if (!is_informed) {
      heights.resize(heights.size() - 2);
    }
    for (const int outside : std::set{0, std::max(p - 1, 0), p}) {
      for (const int64_t wanted : heights) {
        const int64_t height = (wanted + unit - 1) / unit * unit;
        tiles.push_back({p, outside, height});
        if (static_cast<double>(height) >= trips) {
          break;
        }
      }
    }
  }
  return tiles;
}

Group BestGroup(const Graph& graph, Prices& prices, const Node& anchor) {
  const Model& model = graph.model();
  const Step& step = *anchor.steps[0];
  const Shape& shape = prices.shape(step);
  Group best = {&anchor};
  if (model.cautious || anchor.steps.size() > 1 || step.name.empty() ||
      std::ranges::none_of(step.work.accesses, [&](const Access& access) {
        return access.at.op() == Op::kCall;
      })) {
    return best;
  }
  const std::vector<int> outer = OuterAxes(graph, step, shape);
  if (outer.empty()) {
    return best;
  }
  double most = 0;
  auto weigh = [&](const Tile& tile) {
    Trial trial(graph, prices, anchor, outer, tile);
    if (trial.saving() > most && !trial.group().members.empty()) {
      most = trial.saving();
      best = std::move(trial.group());
    }
  };
  std::ranges::for_each(TilesToTry(graph, step, shape, outer), weigh);
  if (best.members.empty() || model.machine.has_grid) {
    return best;
  }
  const Tile strip = best.tile;
  const bool has_columns =
      outer.back() == shape.vector && outer[strip.position] != shape.vector;
  const double columns = has_columns ? step.axes[shape.vector].trips : 0;
  for (int parts = 2; parts <= 1024 && columns / parts >= 512; parts *= 2) {
    for (const int64_t taller : {1, 2}) {
      weigh({strip.position, strip.outside, strip.height * taller,
             static_cast<int64_t>(
                 RoundUp(columns / parts, static_cast<double>(shape.width)))});
    }
  }
  Tile chosen = best.tile;
  chosen.height = model.Scale(step.name, "height", chosen.height);
  if (columns >= 256 && model.Decide(step.name, "columns", false)) {
    chosen.width = chosen.width > 0 ? 0 : PowerOfTwo(columns * 0.7);
  }
  return std::move(Trial(graph, prices, anchor, outer, chosen).group());
}

}  // namespace

std::vector<Group> FindGroups(const Graph& graph,
                              std::span<const Shape> shapes) {
  Prices prices(graph, shapes);
  std::vector<bool> is_member(graph.nodes().size());
  std::vector<Group> groups;
  for (const Node& node : graph.nodes()) {
    if (node.home == Node::Home::kMemory && !is_member[node.id]) {
      groups.push_back(BestGroup(graph, prices, node));
      for (const Member& member : groups.back().members) {
        is_member[member.node->id] = true;
      }
    }
  }
  return groups;
}

}  // namespace heddle::autoschedule
