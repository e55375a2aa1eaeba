#include "heddle/passes/analysis/accesses.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <utility>
#include <variant>
#include <vector>

namespace heddle {
namespace {

bool HasAccess(Expr e) { return e.Has(Expr::kTouchesMemory); }

}  // namespace

Accesses::Accesses(const Kernel& kernel)
    : values_(kernel), root_{.guard = kernel.context->Bool(true)} {
  stages_.emplace_back();
  Collect(kernel.body, root_);
  for (auto func = kernel.funcs.rbegin(); func != kernel.funcs.rend(); ++func) {
    for (Expr symbol : func->symbols) {
      last_stage_of_[symbol] = stages_.size();
    }
    for (size_t u = func->updates.size(); u-- > 0;) {
      stages_.push_back({.func = &*func, .indices = func->updates[u].pure});
      Collect(func->updates[u].body, root_);
    }
    stages_.push_back({.func = &*func, .indices = func->indices});
    Collect(func->values, root_);
  }
}

bool Accesses::Stage::Overwrites() const {
  return !std::ranges::all_of(accesses, &Access::reads);
}

bool Accesses::IsUpdate(size_t stage) const {
  return stage + 1 < stages_.size() &&
         stages_[stage + 1].func == stages_[stage].func;
}

size_t Accesses::Callee(size_t from, const Access& call) const {
  const size_t last = last_stage_of_.at(call.symbol());
  return last <= from ? from + 1 : last;
}

const Accesses::Loop* Accesses::LoopOf(Expr var) const {
  const auto found = loops_.find(var);
  return found == loops_.end() ? nullptr : &found->second;
}

const Accesses::Scope& Accesses::ScopeOf(Expr array) const {
  const auto found = temps_.find(array);
  return found == temps_.end() ? root_ : found->second;
}

bool Accesses::IsUniform(Expr conjunct) {
  return std::ranges::count(outermost_conditions_, conjunct) > 0 ||
         values_.IsUniform(conjunct);
}

Expr Accesses::Enter(const Range& written, Expr guard) {
  Loop loop = {.range = written};
  Range& range = loop.range;
  for (Expr* part : {&range.begin, &range.end, &range.step}) {
    *part = values_.Resolve(*part);
  }
  // The first is implied, but is often a fact about sizes alone.
  loop.constraints = {Lt(range.begin, range.end), Le(range.begin, range.index),
                      Lt(range.index, range.end)};
  if (!range.step.Is(1)) {
    const Expr distance = range.index - range.begin;
    loop.constraints.push_back(Lt(0, range.step));
    loop.constraints.push_back(
        distance.may_wrap() ? guard.context().NewVar("on_step", Scalar::kBool)
                            : Eq(distance % range.step, 0));
  }
  const bool always_runs = range.begin.range().max < range.end.range().min;
  for (size_t i = always_runs ? 1 : 0; i < loop.constraints.size(); ++i) {
    guard = And(guard, loop.constraints[i]);
  }
  loops_.emplace(written.index, std::move(loop));
  return guard;
}

void Accesses::Collect(const kernel::Body& body, const Scope& scope) {
  for (const kernel::Statement& statement : body) {
    ++statement_;
    if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
      Collect(*assign, scope);
    } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
      const Range& range = loop->range;
      Collect({range.begin, range.end, range.step}, scope);
      Scope inner = {Enter(range, scope.guard), scope.loops};
      inner.loops.push_back(range.index);
      Collect(loop->body, inner);
    } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
      Collect(std::vector{branch->condition}, scope);
      const Expr holds = values_.Resolve(branch->condition);
      const Expr fails = Not(holds);
      if (stages_.size() == 1 && scope.loops.empty()) {
        std::ranges::copy(Flatten(Op::kAnd, And(holds, fails)),
                          std::back_inserter(outermost_conditions_));
      }
      Collect(branch->then_body, {And(scope.guard, holds), scope.loops});
      Collect(branch->else_body, {And(scope.guard, fails), scope.loops});
    } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
      Collect(std::vector{let->value}, scope);
      values_.Define(*let);
    } else {
      temps_[std::get<kernel::Temp>(statement).symbol] = scope;
    }
  }
}

void Accesses::Collect(const kernel::Assign& assign, const Scope& scope) {
  std::vector<Access>& accesses = stages_.back().accesses;
  const size_t first = accesses.size();
  std::vector<Expr> roots = assign.values;
  for (Expr target : assign.targets) {
    std::ranges::copy(AccessIndices(target), std::back_inserter(roots));
  }
  Collect(roots, scope);
  for (Expr target : assign.targets) {
    Access write = Describe(target, scope);
    write.writes = true;
    write.reads = assign.combine.has_value();
    for (size_t i = first; i < accesses.size(); ++i) {
      const Access& other = accesses[i];
      write.reads =
          write.reads ||
          (other.reads && other.symbol() == write.symbol() &&
           other.indices == write.indices && other.scope.guard == scope.guard);
    }
    accesses.push_back(std::move(write));
  }
}

// A node runs if any of its users needs it. Users have greater ids, so taking
// the newest node first finds each one's condition complete.
void Accesses::Collect(const std::vector<Expr>& roots, const Scope& scope) {
  std::map<Expr, Expr, ById> pending;
  auto need = [&](Expr e, Expr condition) {
    if (!HasAccess(e)) {
      return;
    }
    Expr& any = pending.emplace(e, condition).first->second;
    if (any != condition && !any.Is(1)) {
      any = condition.Is(1) ? condition : Or(any, condition);
    }
  };
  for (Expr root : roots) {
    need(root, root_.guard);
  }
  std::vector<Access> found;
  while (!pending.empty()) {
    const auto [e, runs] = *pending.rbegin();
    pending.erase(e);
    const Op op = e.op();
    if (op == Op::kReduce) {
      const Reduction reduction = Reduction::Of(e);
      Expr inner = runs;
      for (const Range& range : reduction.ranges) {
        for (Expr part : {range.begin, range.end, range.step}) {
          need(part, inner);
        }
        inner = Enter(range, inner);
      }
      need(reduction.where, inner);
      need(reduction.body, And(inner, values_.Resolve(reduction.where)));
      continue;
    }
    const bool is_lazy = op == Op::kSelect || op == Op::kAnd || op == Op::kOr;
    for (size_t i = 0; i < e.operands().size(); ++i) {
      const Expr operand = e.operands()[i];
      if (is_lazy && i > 0 && HasAccess(operand)) {
        const Expr first = values_.Resolve(e.operand(0));
        need(operand, And(runs, op == Op::kOr || i == 2 ? Not(first) : first));
      } else {
        need(operand, runs);
      }
    }
    if (op == Op::kRead || op == Op::kCall) {
      found.push_back(Describe(e, {And(scope.guard, runs), scope.loops}));
    }
  }
  std::move(found.rbegin(), found.rend(),
            std::back_inserter(stages_.back().accesses));
}

Accesses::Access Accesses::Describe(Expr node, Scope scope) {
  Access access = {
      .node = node, .scope = std::move(scope), .statement = statement_};
  for (Expr index : AccessIndices(node)) {
    access.indices.push_back(values_.Resolve(index));
  }
  return access;
}

}  // namespace heddle
