#include "heddle/passes/autoschedule/cpu_loops.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/roles.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;
using Names = Chain::Names;

// A run of results that stays in the first cache while the terms stream by.
constexpr int64_t kStreamedRun = 2048;
constexpr double kLargestUnrolled = 800;

void Append(Names& names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
}

class Nest {
 public:
  Nest(const Graph& graph, const Step& step, const Shape& shape,
       const LoopPlan& plan)
      : graph_(graph),
        step_(step),
        shape_(shape),
        plan_(plan),
        outer_(OuterAxes(graph, step, shape)),
        chain_(step) {
    for (const Axis& axis : step.axes) {
      rest_.push_back(axis.name);
    }
    CutTile();
    step.accumulators.empty() ? ArrangePlain() : ArrangeProduct();
    Names order = tasks_;
    Append(order, body_);
    chain_.Reorder(order);
    StartTasks();
    Mark();
  }

  const Chain& chain() const { return chain_; }
  const Places& places() const { return places_; }

 private:
  // Returns the outer half, and leaves the inner as what is left of the axis.
  std::string Cut(int axis, int64_t factor, Tail tail = {}) {
    const Chain::Halves halves = chain_.Split(rest_[axis], factor, tail);
    rest_[axis] = halves.inner;
    return halves.outer;
  }

  void AddTask(std::string loop, double trips) {
    tasks_.push_back(std::move(loop));
    task_trips_.push_back(trips);
  }

  void CutTile() {
    const Tile& tile = plan_.tile;
    for (int p = 0; p < tile.outside; ++p) {
      // Rows that go together stay together.
      const int axis = outer_[p];
      AddTask(axis == shape_.jam ? Cut(axis, shape_.rows)
                                 : std::exchange(rest_[axis], ""),
              step_.axes[axis].trips);
    }
    if (tile.height > 0) {
      const int axis = outer_[tile.position];
      const bool is_whole =
          tile.height == 1 && axis != shape_.vector && axis != shape_.jam;
      AddTask(
          is_whole ? std::exchange(rest_[axis], "") : Cut(axis, tile.height),
          step_.axes[axis].trips / static_cast<double>(tile.height));
      // Its rows come first in a tile.
      std::rotate(outer_.begin(), outer_.begin() + tile.position,
                  outer_.begin() + tile.position + 1);
    }
    if (tile.width > 0) {
      AddTask(
          Cut(shape_.vector, tile.width),
          step_.axes[shape_.vector].trips / static_cast<double>(tile.width));
    }
  }

  Names OrderedLoops() const {
    Names names;
    for (int a = step_.first; a < step_.rank(); ++a) {
      if (!step_.axes[a].is_free() && a != shape_.vector) {
        names.push_back(rest_[a]);
      }
    }
    return names;
  }

  void ArrangePlain() {
    for (const int a : outer_) {
      if (a == shape_.jam) {
        body_.push_back(Cut(a, shape_.rows));
        unrolled_.push_back(rest_[a]);
      } else if (a != shape_.vector && !rest_[a].empty()) {
        body_.push_back(rest_[a]);
      }
    }
    places_.row = body_.empty() ? "" : body_.front();
    for (const int a : shape_.tiny) {
      if (const Axis& axis = step_.axes[a]; !axis.is_constant) {
        body_.push_back(Cut(a, static_cast<int64_t>(axis.trips)));
      }
      unrolled_.push_back(rest_[a]);
    }
    const Names ordered = OrderedLoops();
    const int v = shape_.vector;
    const bool reduces = step_.stage->reducer.has_value();
    if (v >= 0 && !step_.axes[v].is_free()) {
      Append(body_, unrolled_);
      Append(body_, ordered);
      body_.push_back(rest_[v]);
    } else if (v >= 0 && Streams(graph_, step_, shape_)) {
      if (step_.axes[v].trips > 2 * kStreamedRun &&
          rest_[v] == step_.axes[v].name) {
        body_.push_back(Cut(v, kStreamedRun));
      }
      Append(body_, ordered);
      Append(body_, unrolled_);
      body_.push_back(rest_[v]);
    } else if (v >= 0 && unrolled_.empty() && (ordered.empty() || reduces)) {
      body_.push_back(rest_[v]);
      Append(body_, ordered);
    } else {
      if (v >= 0) {
        body_.push_back(Cut(v, shape_.width));
        has_lanes_ = true;
      }
      // Long reductions share their loads among the unrolled copies.
      const bool is_short = reduces && step_.terms() <= 16;
      Append(body_, is_short ? unrolled_ : ordered);
      Append(body_, is_short ? Names() : unrolled_);
      Append(body_, v >= 0 ? Names{rest_[v]} : Names());
      Append(body_, is_short ? ordered : Names());
    }
    UnrollTaps();
  }

  void UnrollTaps() {
    double size = step_.work.size * static_cast<double>(shape_.rows);
    for (const int a : shape_.tiny) {
      size *= step_.axes[a].trips;
    }
    for (int a = step_.rank() - 1; a >= step_.first; --a) {
      const Axis& axis = step_.axes[a];
      if (axis.is_free()) {
        continue;
      }
      size *= axis.trips;
      if (a == shape_.vector || !axis.is_constant || axis.trips > 16 ||
          size > kLargestUnrolled || Scatters(step_)) {
        return;
      }
      unrolled_.push_back(rest_[a]);
    }
  }

  void ArrangeProduct() {
    auto tail = [&](int axis, int64_t factor) {
      const Axis& cut = step_.axes[axis];
      const bool divides =
          cut.is_constant && static_cast<int64_t>(cut.trips) % factor == 0;
      return plan_.may_shift && !divides && !step_.stage->combine &&
                     !ReadsItself(step_)
                 ? Tail::kShift
                 : Tail::kDefault;
    };
    Names reusing;
    for (const int a : outer_) {
      if (a != shape_.vector && a != shape_.jam && !rest_[a].empty()) {
        (IsBatch(step_, a) ? body_ : reusing).push_back(rest_[a]);
      }
    }
    places_.registers =
        Cut(shape_.jam, shape_.rows, tail(shape_.jam, shape_.rows));
    places_.panel =
        Cut(shape_.vector, shape_.width, tail(shape_.vector, shape_.width));
    if (plan_.is_parallel && !plan_.has_members && body_.empty()) {
      AddTask(places_.panel, step_.axes[shape_.vector].trips /
                                 static_cast<double>(shape_.width));
    } else {
      body_.push_back(places_.panel);
    }
    for (const std::string& loop : OrderedLoops()) {
      body_.push_back(places_.panel = loop);
    }
    Append(body_, reusing);
    unrolled_ = {rest_[shape_.jam]};
    has_lanes_ = true;
    Append(body_, {places_.registers, unrolled_[0], rest_[shape_.vector]});
  }

  // Parallel loops nest, so there is no need to fuse them and hide their
  // bounds.
  void StartTasks() {
    places_.tile = tasks_.empty() ? "" : tasks_.back();
    const bool is_informed = graph_.estimator().is_informed();
    const double enough =
        (is_informed ? 8.0 : 256.0) * graph_.model().machine.cores;
    double count = 1;
    for (size_t i = 0; plan_.is_parallel && i < tasks_.size() && count < enough;
         ++i) {
      if (task_trips_[i] > 1 || !is_informed) {
        chain_.Add(kParallel, {tasks_[i]});
        count *= task_trips_[i];
      }
    }
  }

  void Mark() {
    for (const std::string& loop : unrolled_) {
      chain_.Add(kUnroll, {loop});
    }
    if (has_lanes_) {
      chain_.Add(kVectorize, {rest_[shape_.vector]});
    } else if (shape_.vector >= 0) {
      chain_.Add(kVectorize, {rest_[shape_.vector], shape_.width});
    }
  }

  const Graph& graph_;
  const Step& step_;
  const Shape& shape_;
  const LoopPlan& plan_;
  std::vector<int> outer_;
  Chain chain_;
  Names rest_;  // By axis: its loop that has no place yet.
  Names tasks_;
  std::vector<double> task_trips_;
  Names body_;
  Names unrolled_;
  bool has_lanes_ = false;  // The vector's axis is cut to its width already.
  Places places_;
};

// What can be had without moving a loop.
void MarkInPlace(const Graph& graph, const Step& step, const Shape& shape,
                 bool is_parallel, Draft& draft) {
  const int last = step.rank() - 1;
  if (shape.vector == last) {
    draft.Try(Chain(step).Add(kVectorize, {step.axes[last].name, shape.width}));
  }
  if (is_parallel && step.first < last && step.axes[step.first].is_free()) {
    const Axis& axis = step.axes[step.first];
    const double trip = OwnCost(step, shape) / axis.trips;
    draft.Try(Chain(step).Add(
        kParallel, {axis.name, PowerOfTwo(2 * graph.model().task() / trip)}));
  }
}

}  // namespace

std::optional<Places> ScheduleCpuLoops(const Graph& graph, const Step& step,
                                       const Shape& shape, const LoopPlan& plan,
                                       Draft& draft) {
  if (const Nest nest(graph, step, shape, plan); draft.Try(nest.chain())) {
    return nest.places();
  }
  MarkInPlace(graph, step, shape, plan.is_parallel, draft);
  return std::nullopt;
}

}  // namespace heddle::autoschedule
