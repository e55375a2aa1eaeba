#include "heddle/passes/schedule/func_graph.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace heddle::sched {
namespace {

void SortUnique(std::vector<Expr>& symbols) {
  std::ranges::sort(symbols, ById());
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
}

}  // namespace

void ForEachExpr(kernel::Body& body, absl::FunctionRef<void(Expr&)> visit) {
  for (kernel::Statement& statement : body) {
    if (auto* assign = std::get_if<kernel::Assign>(&statement)) {
      std::ranges::for_each(assign->values, visit);
      std::ranges::for_each(assign->targets, visit);
    } else if (auto* loop = std::get_if<kernel::For>(&statement)) {
      visit(loop->range.begin);
      visit(loop->range.end);
      visit(loop->range.step);
      ForEachExpr(loop->body, visit);
    } else if (auto* branch = std::get_if<kernel::If>(&statement)) {
      visit(branch->condition);
      ForEachExpr(branch->then_body, visit);
      ForEachExpr(branch->else_body, visit);
    } else if (auto* let = std::get_if<kernel::Let>(&statement)) {
      visit(let->value);
    }
  }
}

void ForEachExpr(Func& func, absl::FunctionRef<void(Expr&)> visit) {
  std::ranges::for_each(func.values, visit);
  for (Update& update : func.updates) {
    ForEachExpr(update.body, visit);
  }
}

const std::vector<Expr>& FuncGraph::Inputs(const Producer& producer) {
  if (const auto found = inputs_.find(&producer); found != inputs_.end()) {
    return *found->second;
  }
  // One pass serves all the funcs that share the nest.
  inputs_[&producer] = &lists_.emplace_back();
  for (Stage* stage : StagesIn(producer.nest)) {
    if (stage->producer == nullptr) {
      continue;
    }
    std::vector<Expr>*& inputs = inputs_[stage->producer];
    inputs = inputs != nullptr ? inputs : &lists_.emplace_back();
    for (Expr symbol : SymbolsRead(*stage)) {
      if (tree_.FindProducer(symbol) != stage->producer &&
          std::ranges::count(*inputs, symbol) == 0) {
        inputs->push_back(symbol);
      }
    }
  }
  return *inputs_[&producer];
}

std::vector<Producer*> FuncGraph::Upstream(std::span<Stage* const> stages) {
  std::vector<Producer*> order;
  absl::flat_hash_set<const Producer*> seen;
  // Each entry is a func and how many of its inputs have been visited.
  std::vector<std::pair<Producer*, size_t>> path;
  auto enter = [&](Expr symbol) {
    Producer* producer = tree_.FindProducer(symbol);
    if (producer != nullptr && seen.insert(producer).second) {
      path.emplace_back(producer, 0);
    }
  };
  for (Stage* stage : stages) {
    for (Expr symbol : SymbolsRead(*stage)) {
      if (tree_.FindProducer(symbol) != stage->producer) {
        enter(symbol);
      }
      while (!path.empty()) {
        const std::vector<Expr>& inputs = Inputs(*path.back().first);
        if (path.back().second < inputs.size()) {
          enter(inputs[path.back().second++]);
        } else {
          order.push_back(path.back().first);
          path.pop_back();
        }
      }
    }
  }
  return order;
}

const std::vector<Expr>& FuncGraph::WritableInputs(const Producer& producer) {
  if (const auto found = writable_.find(&producer); found != writable_.end()) {
    return *found->second;
  }
  std::vector<Expr>& arrays = lists_.emplace_back();
  for (Expr symbol : Inputs(producer)) {
    if (const Producer* input = tree_.FindProducer(symbol)) {
      const std::vector<Expr>& more = WritableInputs(*input);
      arrays.insert(arrays.end(), more.begin(), more.end());
    } else if (tree_.FindArray(symbol)->is_writable()) {
      arrays.push_back(symbol);
    }
  }
  SortUnique(arrays);
  writable_[&producer] = &arrays;
  return arrays;
}

std::vector<Stage*> Statements(const LoopTree& tree) {
  std::vector<Stage*> stages = StagesIn(tree.root);
  std::erase_if(stages,
                [](Stage* stage) { return stage->producer != nullptr; });
  return stages;
}

}  // namespace heddle::sched
