#include "heddle/passes/autoschedule/cpu_products.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/factors.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;

// A panel that is packed for fewer rows costs more than it saves.
constexpr double kRowsForPanel = 64;

enum class Packing : uint8_t { kNone, kPanel, kRoot };

struct DotAtom {
  const char* name = nullptr;
  int terms = 1;
};

DotAtom FindDotAtom(const Graph& graph, const Node& accumulator) {
  using enum Scalar;
  std::vector<Scalar> types = NarrowFactorTypes(graph, accumulator);
  std::ranges::sort(types);
  if (types == std::vector{kI8, kU8}) {
    return {"dot.u8s8.s32", 4};
  }
  if (types == std::vector{kI8, kI8} || types == std::vector{kU8, kU8}) {
    return {types[0] == kI8 ? "dot.s8.s32" : "dot.u8.s32", 4};
  }
  return types == std::vector{kI16, kI16} ? DotAtom{"dot.s16.s32", 2}
                                          : DotAtom();
}

class Products {
 public:
  Products(const Graph& graph, const Step& host, const Shape& shape,
           double rows, const std::vector<bool>& is_local, Draft& draft)
      : graph_(graph),
        model_(graph.model()),
        host_(host),
        shape_(shape),
        rows_(rows),
        is_local_(is_local),
        draft_(draft) {}

  Packing PackingOf(const Node& accumulator, const Factor& factor) const {
    if (factor.column < 0 || factor.name.empty() ||
        factor.column == factor.term) {
      return Packing::kNone;
    }
    const bool is_awkward = factor.column != factor.dense ||
                            FindDotAtom(graph_, accumulator).name != nullptr;
    const double columns = host_.axes[shape_.vector].trips;
    const double bytes =
        Volume(graph_.BoxOf(factor.symbol)) * factor.element_bytes;
    const bool is_compact =
        (columns <= static_cast<double>(shape_.width) &&
         graph_.estimator().is_informed()) ||
        bytes <= static_cast<double>(model_.machine.first_cache_bytes);
    if (!model_.Decide(accumulator.name, "pack", is_awkward || !is_compact)) {
      return Packing::kNone;
    }
    // A copy serves the rows too if they read the same factor.
    if (rows_ >= kRowsForPanel && factor.row < 0) {
      return Packing::kPanel;
    }
    const Node* func = graph_.FindNode(factor.symbol);
    const bool is_ready =
        host_.first == 0 && (func == nullptr || !is_local_[func->id]) &&
        (func != nullptr || !host_.node->is_func() ||
         !graph_.tree().FindArray(factor.symbol)->is_writable());
    const double all_rows = host_.points() * accumulator.steps[0]->terms() *
                            factor.element_bytes / bytes;
    if (is_ready && (is_awkward || all_rows >= kRowsForPanel)) {
      return Packing::kRoot;
    }
    return is_awkward && factor.row < 0 ? Packing::kPanel : Packing::kNone;
  }

  void Schedule(const Node& accumulator, const Places& places) {
    const DotAtom atom = FindDotAtom(graph_, accumulator);
    const bool has_atom =
        atom.name != nullptr && draft_.Try(Sums(accumulator, places, atom));
    if (!has_atom && !draft_.Try(Sums(accumulator, places, {}))) {
      draft_.Try(Chain(accumulator.name).Add(kInline));
      return;
    }
    for (const Factor& factor : FactorsOf(graph_, host_, accumulator)) {
      if (const Packing packing = PackingOf(accumulator, factor);
          packing != Packing::kNone) {
        Pack(accumulator, factor, packing, places, has_atom ? atom.terms : 1);
      }
    }
  }

 private:
  Chain Sums(const Node& accumulator, const Places& places, DotAtom atom) {
    const Step& body = *accumulator.steps[0];
    const Product own = OwnTile(host_, accumulator);
    const std::string& row = body.axes[own.row].name;
    const std::string& column = body.axes[own.column].name;
    const Axis& last = body.axes.back();
    Chain chain(body);
    chain.Add(kComputeAt, {host_.name, places.registers})
        .Add(kStoreIn, {"register"});
    Chain::Names order;
    for (const Axis& axis : body.axes) {
      if (axis.name != row && axis.name != column) {
        order.push_back(axis.name);
      }
    }
    order.insert(order.end() - (atom.name != nullptr ? 1 : 0), {row, column});
    chain.Reorder(order);
    if (atom.name != nullptr) {
      return chain.Add(kTensorize, {row, Chain::Text(atom.name)});
    }
    // The tail of a loop whose end varies would stay in the hot path.
    const bool is_ragged = std::ranges::any_of(
        body.axes, [&](const Axis& axis) { return Uses(last.end, axis.var); });
    if (last.is_constant && last.trips <= 5) {
      chain.Add(kUnroll, {last.name});
    } else if (body.work.size < 20 && !is_ragged) {
      chain.Add(kUnroll, {last.name, model_.Scale(body.name, "unroll", 4)});
    }
    chain.Add(kUnroll, {row, shape_.rows})
        .Add(kVectorize, {column, shape_.width});
    // The next tile's rows are far apart, where the hardware does not look.
    for (const Factor& factor : FactorsOf(graph_, host_, accumulator)) {
      if (factor.column < 0 && factor.term == factor.dense &&
          !factor.name.empty() && last.trips >= 512 &&
          graph_.FindNode(factor.symbol) == nullptr &&
          model_.Decide(body.name, "prefetch", true)) {
        chain.Add(kPrefetch, {factor.name, last.name, 96});
      }
    }
    return chain;
  }

  // `terms` of a column lie side by side.
  void Pack(const Node& accumulator, const Factor& factor, Packing packing,
            const Places& places, int terms) {
    const std::string name = draft_.NewStage(factor.name + "_packed");
    const std::string& column = factor.dimensions[factor.column];
    const std::string& term = factor.dimensions[factor.term];
    Chain chain(name, factor.dimensions);
    packing == Packing::kRoot
        ? chain.Add(kComputeRoot)
        : chain.Add(kComputeAt, {host_.name, places.panel});
    Chain::Names order = factor.dimensions;
    std::erase(order, column);
    Chain::Names storage = order;
    storage.push_back(column);
    if (terms > 1) {
      const std::string group = chain.Fresh("group");
      storage.push_back(chain.Fresh("term"));
      chain.Add(kSplitStorage, {term, group, storage.back(), terms});
      std::ranges::replace(storage, term, group);
    }
    if (packing == Packing::kRoot && factor.is_plain && factor.row < 0) {
      const std::string lane = chain.Fresh("lane");
      std::ranges::replace(storage, column, lane);
      storage.insert(storage.begin(), chain.Fresh("panel"));
      chain.Add(kSplitStorage, {column, storage[0], lane, shape_.width});
    } else if (packing == Packing::kRoot) {
      // An odd number of vectors in a row spreads them over the cache's sets.
      chain.Add(kAlignStorage, {column, 2 * model_.lanes()})
          .Add(kPadStorage, {column, model_.lanes()});
    }
    if (storage != factor.dimensions) {
      chain.AddNames(kReorderStorage, storage);
    }
    const bool transposes = factor.column != factor.dense;
    const Chain::Halves columns =
        chain.Split(column, transposes ? model_.lanes() : shape_.width);
    order.insert(
        transposes || packing == Packing::kRoot ? order.begin() : order.end(),
        columns.outer);
    const std::string& across =
        transposes ? factor.dimensions[factor.dense] : term;
    std::string unrolled;
    if (transposes || terms > 1) {
      const Chain::Halves halves =
          chain.Split(across, transposes ? model_.lanes() : terms);
      std::ranges::replace(order, across, halves.outer);
      order.push_back(unrolled = halves.inner);
    }
    order.push_back(columns.inner);
    chain.Reorder(order);
    if (packing == Packing::kRoot &&
        Volume(graph_.BoxOf(factor.symbol)) > model_.task() / 2) {
      chain.Add(kParallel, {columns.outer});
    }
    if (!unrolled.empty()) {
      chain.Add(kUnroll, {unrolled});
    }
    chain.Add(kVectorize, {columns.inner});
    draft_.Try(
        {Chain(factor.name).Add(kIn, {accumulator.name}).Makes(name), chain});
  }

  const Graph& graph_;
  const Model& model_;
  const Step& host_;
  const Shape& shape_;
  double rows_;
  const std::vector<bool>& is_local_;
  Draft& draft_;
};

}  // namespace

std::optional<Places> ScheduleCpuProduct(const Graph& graph, const Step& host,
                                         const Shape& shape, LoopPlan plan,
                                         double rows,
                                         const std::vector<bool>& is_local,
                                         Draft& draft) {
  Products products(graph, host, shape, rows, is_local, draft);
  // A shifted tile would straddle two panels of a copy at root.
  for (const Node* accumulator : host.accumulators) {
    for (const Factor& factor : FactorsOf(graph, host, *accumulator)) {
      plan.may_shift &=
          products.PackingOf(*accumulator, factor) != Packing::kRoot;
    }
  }
  std::optional<Places> places =
      ScheduleCpuLoops(graph, host, shape, plan, draft);
  for (const Node* accumulator : host.accumulators) {
    if (places) {
      products.Schedule(*accumulator, *places);
    } else {
      draft.Try(Chain(accumulator->name).Add(kInline));
    }
  }
  return places;
}

}  // namespace heddle::autoschedule
