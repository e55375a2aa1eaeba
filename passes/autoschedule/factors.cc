#include "heddle/passes/autoschedule/factors.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::autoschedule {
namespace {

Factor Describe(const Graph& graph, Expr symbol, int rank) {
  Factor factor = {.symbol = symbol, .dense = graph.DenseDimension(symbol)};
  const sched::Producer* producer = graph.tree().FindProducer(symbol);
  const auto named = sched::FindSymbol(graph.tree(), {symbol.name()});
  if (named.ok() && *named == symbol &&
      (producer == nullptr || producer->source.symbols.size() == 1)) {
    factor.name = symbol.name();
  }
  for (int d = 0; d < rank; ++d) {
    factor.dimensions.push_back(producer != nullptr
                                    ? producer->source.indices[d].name()
                                    : absl::StrCat("d", d));
  }
  return factor;
}

}  // namespace

std::vector<Factor> FactorsOf(const Graph& graph, const Step& host,
                              const Node& accumulator) {
  const Expr term = accumulator.steps[0]->axes.back().var;
  std::vector<Factor> factors;
  for (const Access& access : host.work.accesses) {
    if (access.accumulator != &accumulator) {
      continue;
    }
    const int rank = static_cast<int>(access.indices().size());
    auto factor = std::ranges::find(factors, access.symbol(), &Factor::symbol);
    if (factor == factors.end()) {
      factor = factors.insert(factor, Describe(graph, access.symbol(), rank));
    }
    factor->element_bytes = access.at.type().bytes();
    for (int d = 0; d < rank; ++d) {
      const Expr index = access.indices()[d];
      if (index.Has(Expr::kTouchesMemory)) {
        factor->name.clear();
      }
      factor->row = Uses(index, host.axes[host.tile.row].var) ? d : factor->row;
      factor->term = Uses(index, term) ? d : factor->term;
      if (Uses(index, host.axes[host.tile.column].var)) {
        factor->is_plain =
            factor->is_plain && factor->column < 0 && index.is_var();
        factor->column = d;
      }
    }
  }
  std::erase_if(factors, [](const Factor& factor) {
    return factor.term < 0 || (factor.row < 0 && factor.column < 0);
  });
  return factors;
}

Product OwnTile(const Step& host, const Node& accumulator) {
  const auto indices = accumulator.uses[0].access.indices();
  auto own = [&](int axis) {
    return static_cast<int>(std::ranges::find(indices, host.axes[axis].var) -
                            indices.begin());
  };
  return {own(host.tile.row), own(host.tile.column)};
}

std::vector<Scalar> NarrowFactorTypes(const Graph& graph,
                                      const Node& accumulator) {
  const Step& body = *accumulator.steps[0];
  const Expr term = body.stage->term;
  if (body.stage->reducer != Reducer::kSum || term.op() != Op::kMul ||
      term.type().bytes() != 4 ||
      body.rank() != accumulator.producer->rank() + 1 ||
      (term.type().is_float() && graph.model().strict)) {
    return {};
  }
  std::vector<Scalar> types;
  for (Expr factor : term.operands()) {
    if (factor.op() != Op::kCast ||
        factor.operand(0).type().is_float() != term.type().is_float()) {
      return {};
    }
    types.push_back(factor.operand(0).type().scalar());
  }
  return types;
}

}  // namespace heddle::autoschedule
