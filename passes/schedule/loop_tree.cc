#include "heddle/passes/schedule/loop_tree.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace heddle::sched {
namespace {

void CollectStages(Node* node, std::vector<Stage*>& stages) {
  if (!node->is_loop) {
    stages.push_back(node->AsStage());
    return;
  }
  for (Node* child : node->AsLoop()->children) {
    if (!child->is_loop || !child->AsLoop()->is_root()) {
      CollectStages(child, stages);
    }
  }
}

}  // namespace

Loop* Node::AsLoop() { return is_loop ? static_cast<Loop*>(this) : nullptr; }
Stage* Node::AsStage() { return is_loop ? nullptr : static_cast<Stage*>(this); }
const Loop* Node::AsLoop() const { return const_cast<Node*>(this)->AsLoop(); }
const Stage* Node::AsStage() const {
  return const_cast<Node*>(this)->AsStage();
}

std::vector<Loop*> Node::Loops() const {
  std::vector<Loop*> loops;
  for (Loop* loop = parent; !loop->is_root(); loop = loop->parent) {
    loops.push_back(loop);
  }
  std::ranges::reverse(loops);
  return loops;
}

Loop* Node::Nest() const {
  Loop* loop = parent;
  while (!loop->is_root()) {
    loop = loop->parent;
  }
  return loop;
}

int Node::Position() const {
  return static_cast<int>(std::ranges::find(parent->children, this) -
                          parent->children.begin());
}

Node* Node::Under(const Loop* ancestor) {
  Node* node = this;
  while (node != nullptr && node->parent != ancestor) {
    node = node->parent;
  }
  return node;
}

void Loop::Insert(int position, Node* child) {
  children.insert(children.begin() + position, child);
  child->parent = this;
}

void Loop::Append(Node* child) {
  Insert(static_cast<int>(children.size()), child);
}

void Loop::Remove(Node* child) { std::erase(children, child); }

bool Stage::Reduces(const Loop* loop) const {
  return std::ranges::count(reduction_loops, loop->var) != 0;
}

Loop* Stage::FirstReductionLoop() const {
  Loop* first = nullptr;
  for (Loop* loop = parent; reducer && !loop->is_root(); loop = loop->parent) {
    first = Reduces(loop) ? loop : first;
  }
  return first;
}

const std::string& Stage::NameOf(const Loop* loop) const {
  for (const auto& [shared, alias] : aliases) {
    if (shared == loop) {
      return alias;
    }
  }
  return loop->name;
}

Expr Stage::InLoops(Expr e) const {
  ExprMap<Expr> in_loops;
  for (const Index& index : indices) {
    in_loops[index.var] = index.value;
  }
  return Substitute(e, in_loops);
}

void Stage::ForEachValue(absl::FunctionRef<void(Expr&)> visit) {
  for (Expr* e : {&condition, &term, &winner}) {
    if (*e) {
      visit(*e);
    }
  }
  std::ranges::for_each(values, visit);
  std::ranges::for_each(targets, visit);
}

void Stage::ForEachExpr(absl::FunctionRef<void(Expr&)> visit) {
  ForEachValue(visit);
  for (Index& index : indices) {
    for (Expr* e :
         {&index.begin, &index.end, &index.step, &index.value, &index.time}) {
      visit(*e);
    }
  }
  for (Fusion& fusion : fusions) {
    for (Expr* e :
         {&fusion.fused, &fusion.outer, &fusion.inner, &fusion.extent}) {
      visit(*e);
    }
  }
  for (std::vector<Expr>* list : {&points.bounds, &points.guards, &terms.bounds,
                                  &terms.guards, &reduction_loops}) {
    std::ranges::for_each(*list, visit);
  }
}

bool Producer::IsPure(int dimension) const {
  return std::ranges::all_of(source.updates, [&](const Update& update) {
    return static_cast<bool>(update.pure[dimension]);
  });
}

bool Producer::HasReduction() const {
  return std::ranges::any_of(
      source.values, [](Expr value) { return value.Has(Expr::kHasReduce); });
}

bool Producer::NeedsStorage() const {
  return compute || scheduled_at || !source.updates.empty();
}

bool Producer::IsInlined() const {
  return inlined_at || !(NeedsStorage() || HasReduction());
}

std::vector<Stage*> Producer::Stages() const {
  std::vector<Stage*> stages = StagesIn(nest);
  std::erase_if(stages, [&](Stage* stage) { return stage->producer != this; });
  return stages;
}

Stage* LoopTree::NewStage(Stage stage) {
  stage.id = static_cast<int>(stage_arena.size());
  return &stage_arena.emplace_back(std::move(stage));
}

Producer* LoopTree::FindProducer(Expr symbol) const {
  const auto found = producer_of.find(symbol);
  return found == producer_of.end() ? nullptr : found->second;
}

const ArrayInfo* LoopTree::FindArray(Expr symbol) const {
  const auto found = arrays.find(symbol);
  return found == arrays.end() ? nullptr : &found->second;
}

uint64_t LoopTree::CheckedIndices(Expr access) const {
  const auto found = checks.find(AccessSite(access));
  return found == checks.end() ? 0 : found->second.indices;
}

bool LoopTree::MayFail(Expr e) const {
  bool fails = false;
  if (!checks.empty()) {
    Walk(e, [&](Expr node) {
      if (node.op() == Op::kRead || node.op() == Op::kCall) {
        const Producer* producer = FindProducer(AccessSymbol(node));
        fails = fails || CheckedIndices(node) != 0 ||
                (producer != nullptr && producer->can_fail);
      }
      return !fails && node.Has(Expr::kTouchesMemory);
    });
  }
  return fails;
}

std::vector<Stage*> StagesIn(Node* node) {
  std::vector<Stage*> stages;
  CollectStages(node, stages);
  return stages;
}

void SubstituteIn(Node* node, const ExprMap<Expr>& values) {
  ExprMap<Expr> memo;
  auto substitute = [&](Expr& e) {
    e = Rewrite(
        e,
        [&](Expr part) {
          const auto found = part.is_var() ? values.find(part) : values.end();
          return found == values.end() ? Expr() : found->second;
        },
        memo);
  };
  std::vector<Node*> pending = {node};
  while (!pending.empty()) {
    Node* next = pending.back();
    pending.pop_back();
    if (Loop* loop = next->AsLoop()) {
      if (!loop->is_root()) {
        substitute(loop->value);
      }
      pending.insert(pending.end(), loop->children.begin(),
                     loop->children.end());
    } else {
      next->AsStage()->ForEachExpr(substitute);
    }
  }
}

bool UsedIn(Node* node, Expr var) {
  bool used = false;
  for (Stage* stage : StagesIn(node)) {
    stage->ForEachExpr([&](Expr& e) { used = used || Uses(e, var); });
  }
  return used;
}

const std::vector<Expr>& SymbolsRead(Stage& stage) {
  size_t count = 0;
  bool same = true;
  stage.ForEachValue([&](Expr& e) {
    same = same && count < stage.values_searched.size() &&
           stage.values_searched[count] == e;
    ++count;
  });
  if (same && count == stage.values_searched.size()) {
    return stage.symbols_read;
  }
  stage.symbols_read.clear();
  stage.values_searched.clear();
  absl::flat_hash_set<Expr> seen;
  stage.ForEachValue([&](Expr& root) {
    stage.values_searched.push_back(root);
    // The targets come last.
    const bool is_target =
        stage.values_searched.size() + stage.targets.size() > count;
    Walk(root, [&](Expr e) {
      if ((e.op() == Op::kRead || e.op() == Op::kCall) &&
          !(is_target && e == root) && seen.insert(AccessSymbol(e)).second) {
        stage.symbols_read.push_back(AccessSymbol(e));
      }
      return e.Has(Expr::kTouchesMemory);
    });
  });
  return stage.symbols_read;
}

Expr TripCount(Expr begin, Expr end, Expr step) {
  const Expr span = Cast(Scalar::kU64, end - begin) - 1;
  const Expr last = Min(span / Cast(Scalar::kU64, step), kSizeLimit - 1);
  const Expr runs = Lt(begin, end);
  const Expr count = Cast(Scalar::kI64, last) + 1;
  return Select(And(runs, Lt(0, step)), count, begin.context().Index(0));
}

Expr WithoutSites(Expr root) {
  return Rewrite(root, [](Expr e) {
    if (e.op() != Op::kRead && e.op() != Op::kCall) {
      return Expr();
    }
    return e.context().Make(e.op(), e.type(),
                            MapOperands(e, WithoutSites).operands());
  });
}

Expr OutsideReduction(const LoopTree& tree, const Stage& stage, Expr e) {
  const Loop* first = stage.FirstReductionLoop();
  if (first == nullptr) {
    return e;
  }
  return Rewrite(e, [&](Expr part) {
    const auto let = part.is_var() ? tree.lets.find(part) : tree.lets.end();
    if (let == tree.lets.end() || let->second->Under(first) == nullptr) {
      return Expr();
    }
    return OutsideReduction(tree, stage, stage.InLoops(let->second->values[0]));
  });
}

}  // namespace heddle::sched
