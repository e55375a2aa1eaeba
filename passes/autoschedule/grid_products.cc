#include "heddle/passes/autoschedule/grid_products.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/factors.h"
#include "heddle/passes/autoschedule/grid_loops.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;
using Names = Chain::Names;

constexpr char kAsyncCopy[] = "cp_async.b128";
constexpr int kSide = 16;  // A block's threads along each side, with no atom.

bool Has(const Machine& machine, const std::string& atom) {
  return std::ranges::count(machine.atoms, atom) > 0;
}

// Empty if the target has none for it.
std::string FindMatrixAtom(const Graph& graph, const Node& accumulator) {
  const std::vector<Scalar> types = NarrowFactorTypes(graph, accumulator);
  if (types.empty() || types[0] != types[1]) {
    return "";
  }
  std::string atom;
  if (types[0] == Scalar::kF16) {
    atom = "mma.m16n8k16.f16.f32";
  } else if (types[0] == Scalar::kBf16) {
    atom = "mma.m16n8k16.bf16.f32";
  } else if (types[0] == Scalar::kI8) {
    atom = "mma.m16n8k32.s8.s32";
  }
  return Has(graph.model().machine, atom) ? atom : "";
}

// Puts the 16-byte pieces of eight rows in different banks.
void Swizzle(Chain& chain, int64_t row, int element_bytes) {
  const int pieces = std::countr_zero<uint64_t>(row * element_bytes / 16);
  chain.Add(kSwizzle, {std::min(pieces, 3),
                       std::countr_zero<unsigned>(16 / element_bytes),
                       std::max(pieces, 3)});
}

class Products {
 public:
  Products(const Graph& graph, const Step& host, const Shape& shape,
           Draft& draft, const std::string& atom)
      : graph_(graph),
        machine_(graph.model().machine),
        host_(host),
        draft_(draft),
        atom_(atom) {
    // Large tiles reuse more, if there are enough of them to fill the device.
    const bool is_large = host.points() >= 128.0 * 128 * machine_.cores &&
                          host.axes[host.tile.row].trips >= 128 &&
                          host.axes[host.tile.column].trips >= 128;
    const bool has_room = machine_.shared_bytes >= (96 << 10) &&
                          host.accumulators.size() == 1 &&
                          Has(machine_, kAsyncCopy);
    side_ = has_room && graph.model().Decide(host.name, "large", is_large) ? 128
                                                                           : 64;
    ScheduleHost(shape);
    for (const Node* accumulator : host.accumulators) {
      ScheduleSums(*accumulator);
    }
  }

  const std::vector<Chain>& chains() const { return chains_; }

 private:
  // Each thread has every 16th row, and runs of 4 columns, so that neighbours
  // touch neighbouring addresses. `between` goes inside the threads' loops.
  void Deal(Chain& chain, const std::string& row, const std::string& column,
            Names order, const Names& between) const {
    const Chain::Halves rows = chain.Split(row, kSide);
    const Chain::Halves runs = chain.Split(column, int64_t{4} * kSide);
    const Chain::Halves lanes = chain.Split(runs.inner, 4);
    order.insert(order.end(), {rows.inner, lanes.outer});
    order.insert(order.end(), between.begin(), between.end());
    order.insert(order.end(), {rows.outer, runs.outer, lanes.inner});
    chain.Reorder(order)
        .Add(kBind, {rows.inner, "thread.y"})
        .Add(kBind, {lanes.outer, "thread.x"})
        .Add(kUnroll, {rows.outer})
        .Add(kUnroll, {runs.outer})
        .Add(kVectorize, {lanes.inner});
  }

  void ScheduleHost(const Shape& shape) {
    Chain chain(host_);
    Names order;
    for (const int a : OuterAxes(graph_, host_, shape)) {
      if (a != host_.tile.row && a != host_.tile.column) {
        order.push_back(host_.axes[a].name);
      }
    }
    const Names batch = order;
    const Chain::Halves rows =
        chain.Split(host_.axes[host_.tile.row].name, side_);
    const Chain::Halves columns =
        chain.Split(host_.axes[host_.tile.column].name, side_);
    order.insert(order.end(), {rows.outer, place_ = columns.outer});
    for (int a = host_.first; a < host_.rank(); ++a) {
      if (!host_.axes[a].is_free()) {
        order.push_back(place_ = host_.axes[a].name);
      }
    }
    if (atom_.empty()) {
      Deal(chain, rows.inner, columns.inner, order, {});
    } else {
      const Chain::Halves passes = chain.Split(rows.inner, 4);
      const Chain::Halves warps = chain.Split(passes.inner, 2);
      const Chain::Halves runs = chain.Split(columns.inner, kWarp);
      order.insert(order.end(), {warps.outer, warps.inner, runs.inner,
                                 passes.outer, runs.outer});
      chain.Reorder(order)
          .Add(kBind, {warps.outer, "thread.z"})
          .Add(kBind, {warps.inner, "thread.y"})
          .Add(kBind, {runs.inner, "thread.x"});
    }
    BindAll(chain, batch, "block.z");
    chain.Add(kBind, {rows.outer, "block.y"})
        .Add(kBind, {columns.outer, "block.x"});
    chains_.push_back(chain);
  }

  void ScheduleSums(const Node& accumulator) {
    const Step& body = *accumulator.steps[0];
    const Product own = OwnTile(host_, accumulator);
    const std::string& row = body.axes[own.row].name;
    const std::string& column = body.axes[own.column].name;
    const std::vector<Factor> factors = FactorsOf(graph_, host_, accumulator);
    const auto longest = std::ranges::max_element(
        body.axes.begin() + accumulator.producer->rank(), body.axes.end(), {},
        &Axis::trips);
    Names order;
    for (const Axis& axis : body.axes) {
      if (axis.name != row && axis.name != column && &axis != &*longest) {
        order.push_back(axis.name);
      }
    }
    Chain chain(body);
    chain.Add(kComputeAt, {host_.name, place_});
    const int64_t depth =
        atom_.empty() || factors.empty() ? 16 : 64 / factors[0].element_bytes;
    const Chain::Halves terms = chain.Split(longest->name, depth);
    order.push_back(terms.outer);
    if (atom_.empty()) {
      chain.Add(kStoreIn, {"register"});
      Deal(chain, row, column, order, {terms.inner});
      chain.Add(kUnroll, {terms.inner, 4});
    } else {
      const Chain::Halves rows = chain.Split(row, side_ / 2);
      const Chain::Halves columns = chain.Split(column, side_ / 2);
      order.insert(order.end(), {rows.outer, columns.outer, terms.inner,
                                 rows.inner, columns.inner});
      chain.Add(kSwizzle, {3, 3, side_ == 128 ? 4 : 3})
          .Reorder(order)
          .Add(kBind, {rows.outer, "thread.z"})
          .Add(kBind, {columns.outer, "thread.y"})
          .Add(kTensorize, {terms.inner, Chain::Text(atom_)});
    }
    if (Has(machine_, kAsyncCopy)) {
      chain.Add(kPipeline, {terms.outer, 3});
    }
    chains_.push_back(chain);
    for (const Factor& factor : factors) {
      if (!factor.name.empty() && (factor.row < 0 || factor.column < 0)) {
        StageSlab(accumulator, factor, terms.outer, depth);
      }
    }
  }

  void StageSlab(const Node& accumulator, const Factor& factor,
                 const std::string& loop, int64_t depth) {
    const std::string name = draft_.NewStage(factor.name + "_slab");
    chains_.push_back(
        Chain(factor.name).Add(kIn, {accumulator.name}).Makes(name));
    Chain slab(name);
    slab.Add(kComputeAt, {accumulator.name, loop});
    const int last = static_cast<int>(factor.dimensions.size()) - 1;
    const bool along_terms = factor.term == last;
    if (atom_.empty() && factor.column >= 0 && factor.column != last) {
      // Threads read it along the columns; the spare element spreads the banks.
      Names storage = factor.dimensions;
      std::rotate(storage.begin() + factor.column,
                  storage.begin() + factor.column + 1, storage.end());
      slab.AddNames(kReorderStorage, storage)
          .Add(kPadStorage, {storage.back(), 4})
          .Add(kCooperate);
    } else if (Has(machine_, kAsyncCopy)) {
      if (!atom_.empty()) {
        Swizzle(slab, along_terms ? depth : side_, factor.element_bytes);
      }
      slab.Add(kCopyWith, {Chain::Text(kAsyncCopy)});
    } else {
      slab.Add(kCooperate);
    }
    chains_.push_back(slab);
  }

  const Graph& graph_;
  const Machine& machine_;
  const Step& host_;
  Draft& draft_;
  std::string atom_;
  int64_t side_ = 0;
  std::string place_;  // The host's loop that computes a tile of sums.
  std::vector<Chain> chains_;
};

}  // namespace

bool ScheduleGridProduct(const Graph& graph, const Step& host,
                         const Shape& shape, Draft& draft) {
  if (graph.model().machine.block_threads < int64_t{kSide} * kSide ||
      host.axes[host.tile.row].trips < 32 ||
      host.axes[host.tile.column].trips < 32) {
    return false;
  }
  const std::string atom = host.accumulators.size() == 1
                               ? FindMatrixAtom(graph, *host.accumulators[0])
                               : "";
  return (!atom.empty() &&
          draft.Try(Products(graph, host, shape, draft, atom).chains())) ||
         draft.Try(Products(graph, host, shape, draft, "").chains());
}

}  // namespace heddle::autoschedule
