#include "heddle/backends/cuda/sim/flow.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace heddle::cuda::sim {
namespace {

using Graph = std::vector<std::vector<int>>;

constexpr int kLast = std::numeric_limits<int>::max();

bool IsBranch(const Statement& statement) {
  return statement.mnemonic() == "bra" || statement.mnemonic() == "brx";
}

bool NeverGoesOn(const Statement& statement) {
  const std::string_view name = statement.mnemonic();
  return statement.guard < 0 && (IsBranch(statement) || name == "ret" ||
                                 name == "exit" || name == "trap");
}

// The nodes that the first one reaches.
std::vector<int> ReversePostorder(const Graph& successors) {
  std::vector<int> order;
  std::vector<bool> is_seen(successors.size());
  std::vector<std::pair<int, size_t>> stack = {{0, 0}};
  is_seen[0] = true;
  while (!stack.empty()) {
    auto& [node, done] = stack.back();
    if (done == successors[node].size()) {
      order.push_back(node);
      stack.pop_back();
    } else if (const int next = successors[node][done++]; !is_seen[next]) {
      is_seen[next] = true;
      stack.emplace_back(next, 0);
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace

std::vector<int> TargetsOf(const Routine& routine, const Statement& statement) {
  const auto labels_of = [&](const Statement& user) {
    std::vector<int> labels;
    for (const Argument& argument : routine.ArgumentsOf(user)) {
      for (const Term& term : routine.TermsOf(argument)) {
        if (term.kind == Term::kLabel) {
          labels.push_back(term.id);
        }
      }
    }
    return labels;
  };
  if (!IsBranch(statement)) {
    return {};
  }
  std::vector<int> labels = labels_of(statement);
  if (statement.mnemonic() == "brx" && labels.size() == 1) {
    return labels_of(routine.statements[labels[0]]);
  }
  return labels;
}

Flow::Flow(const Routine& routine) {
  const std::vector<Statement>& statements = routine.statements;
  const int size = static_cast<int>(statements.size());
  std::vector<bool> begins(size + 1);
  begins[0] = true;
  for (int i = 0; i < size; ++i) {
    if (IsBranch(statements[i]) || NeverGoesOn(statements[i])) {
      begins[i + 1] = true;
      for (const int target : TargetsOf(routine, statements[i])) {
        begins[target] = true;
      }
    }
  }
  node_at_.resize(size);
  for (int i = 0; i < size; ++i) {
    if (begins[i]) {
      node_at_[i] = static_cast<int>(nodes_.size());
      nodes_.push_back({.begin = i});
    }
    nodes_.back().end = i + 1;
  }

  const int count = static_cast<int>(nodes_.size());
  Graph successors(count);
  for (int node = 0; node < count; ++node) {
    const Statement& last = statements[nodes_[node].end - 1];
    for (const int target : TargetsOf(routine, last)) {
      successors[node].push_back(node_at_[target]);
    }
    if (!NeverGoesOn(last)) {
      nodes_[node].next = node + 1;
      successors[node].push_back(node + 1);
    }
  }
  const std::vector<int> reached = ReversePostorder(successors);
  Graph predecessors(count);
  rank_.assign(count, kLast);
  for (size_t i = 0; i < reached.size(); ++i) {
    rank_[reached[i]] = static_cast<int>(i);
    for (const int next : successors[reached[i]]) {
      predecessors[next].push_back(reached[i]);
    }
  }

  // A node's key is the ranks of the heads of the loops around it, outermost
  // first, and then its own. Sorting by it keeps each loop together.
  Graph keys(count);
  latch_.assign(count, -1);
  for (const int head : reached) {
    const int rank = rank_[head];
    std::vector<int> work;
    for (const int from : predecessors[head]) {
      if (rank_[from] >= rank) {
        work.push_back(from);
      }
    }
    if (work.empty()) {
      continue;
    }
    keys[head].push_back(rank);
    while (!work.empty()) {
      const int node = work.back();
      work.pop_back();
      if (rank_[node] > rank &&
          (keys[node].empty() || keys[node].back() != rank)) {
        keys[node].push_back(rank);
        work.insert(work.end(), predecessors[node].begin(),
                    predecessors[node].end());
      }
    }
    latch_[head] = static_cast<int>(nodes_.size());
    nodes_.push_back({.next = head, .is_latch = true});
    keys.push_back(keys[head]);
    keys.back().push_back(kLast);
  }
  for (int node = 0; node < count; ++node) {
    nodes_[node].loop_depth = static_cast<int>(keys[node].size());
    keys[node].push_back(rank_[node]);
    if (nodes_[node].next >= 0) {
      nodes_[node].next = Target(node, nodes_[node].end);
    }
  }
  order_.resize(nodes_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(), [&](int a, int b) {
    return keys[a] != keys[b] ? keys[a] < keys[b] : a < b;
  });
}

int Flow::Target(int from, int statement) const {
  const int to = node_at_[statement];
  return latch_[to] >= 0 && rank_[to] <= rank_[from] ? latch_[to] : to;
}

}  // namespace heddle::cuda::sim
