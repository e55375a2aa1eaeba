#include "heddle/passes/lower/scopes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle::lower {
namespace {

using sched::Loop;
using sched::Node;
using sched::Stage;

// How many definitions deep a simplifier is told about a symbol.
constexpr int kLearningDepth = 8;
// How many of the loops round a scope it is told about, from the inside.
constexpr size_t kMaxKnownLoops = 24;
// A bound beyond this comes from a type or the limit on sizes.
constexpr int64_t kMaxConstantBound = int64_t{1} << 30;
// How far isl looks for a bound, and through how many definitions.
constexpr int64_t kMaxExactBound = 4096;
constexpr size_t kMaxDefinitions = 8;

bool IsShort(Expr e) {
  const LinearForm form = LinearForm::Of(e);
  return form.terms.size() <= 4 &&
         std::ranges::all_of(form.terms, [](const LinearForm::Term& term) {
           return term.atom.is_var();
         });
}

}  // namespace

Scopes::Scopes(const sched::LoopTree& tree,
               std::function<void(const sched::Producer&)> find_box)
    : tree_(tree), find_box_(std::move(find_box)) {
  Scope* root = NewScope(nullptr);
  opened_[tree.root] = root;
  Open(tree.root, root);
  root->leave = static_cast<int>(scopes_.size());
  for (Expr size : tree.kernel->sizes) {
    bindings_[size] = {.scope = root};
  }
  for (const Parameter& parameter : tree.kernel->parameters) {
    bindings_[parameter.symbol] = {.scope = root};
  }
  for (const sched::Producer& producer : tree.producers) {
    for (const auto& box : producer.boxes) {
      for (const auto& [begin, end] : box) {
        box_of_[begin] = &producer;
        box_of_[end] = &producer;
      }
    }
  }
}

Scope* Scopes::NewScope(Loop* loop) {
  Scope& scope = scopes_.emplace_back();
  scope.enter = static_cast<int>(scopes_.size()) - 1;
  scope.loop = loop;
  return &scope;
}

void Scopes::Open(Loop* loop, Scope* scope) {
  std::vector<Scope*> lets;
  for (Node* child : loop->children) {
    at_[child] = scope;
    Loop* inner = child->AsLoop();
    if (inner == nullptr) {
      if (child->AsStage()->kind == Stage::Kind::kLet) {
        scope = opened_[child] = lets.emplace_back(NewScope(scope->loop));
      }
    } else if (inner->is_root()) {
      Open(inner, scope);
    } else {
      loop_of_[inner->var] = inner;
      Scope* inside = opened_[child] = NewScope(inner);
      Open(inner, inside);
      inside->leave = static_cast<int>(scopes_.size());
    }
  }
  for (Scope* let : lets) {
    let->leave = static_cast<int>(scopes_.size());
  }
}

Expr Scopes::Bind(const std::string& name, Type type, ValueRange range,
                  Binding binding) {
  const Expr var = context().NewVar(name, type, range);
  bindings_[var] = binding;
  return var;
}

Expr Scopes::Real(Expr e) {
  return Rewrite(
      e, [&](Expr part) { return part.is_var() ? Instantiate(part) : Expr(); });
}

Expr Scopes::Instantiate(Expr var) {
  if (const auto found = real_.find(var); found != real_.end()) {
    return found->second;
  }
  if (const auto loop = loop_of_.find(var); loop != loop_of_.end()) {
    return LoopOf(loop->second).var;
  }
  if (const auto box = box_of_.find(var); box != box_of_.end()) {
    find_box_(*box->second);
    return real_.at(var);
  }
  const auto let = tree_.lets.find(var);
  if (let == tree_.lets.end()) {
    return var;
  }
  const Expr value = Real(let->second->InLoops(let->second->values[0]));
  const Scope& scope = OpenedBy(let->second);
  Binding binding = {.scope = &scope, .level = scope.enter};
  if (!value.type().is_float()) {
    binding.interval.min = binding.interval.max = Cast(Scalar::kI64, value);
  }
  const Expr real = Bind(var.name(), var.type(), value.range(), binding);
  return real_[var] = real;
}

std::optional<Interval> Scopes::WindowOf(Expr begin) const {
  const auto found = windows_.find(begin);
  return found == windows_.end() ? std::nullopt : std::optional(found->second);
}

const sched::StageScan& Scopes::ScanOf(const Stage& stage) {
  std::unique_ptr<sched::StageScan>& scan = scans_[&stage];
  if (scan == nullptr) {
    scan = std::make_unique<sched::StageScan>(ScanStage(tree_, stage, true));
  }
  return *scan;
}

const RealLoop& Scopes::LoopOf(Loop* loop) {
  if (const auto found = loops_.find(loop); found != loops_.end()) {
    return *found->second;
  }
  std::vector<sched::LoopBounds> distinct;
  for (const Stage* stage : StagesIn(loop)) {
    if (stage->is_passenger()) {
      continue;
    }
    const sched::LoopBounds bounds = ScanOf(*stage).Of(loop);
    ABSL_CHECK(bounds.is_bounded()) << loop->name << " of " << stage->name;
    if (std::ranges::count(distinct, bounds) == 0) {
      distinct.push_back(bounds);
    }
  }
  sched::LoopBounds hull = distinct.at(0);
  for (const sched::LoopBounds& bounds : distinct) {
    hull = Hull(hull, bounds);
  }
  Scope& outside = At(loop);
  auto real = std::make_unique<RealLoop>();
  real->uniform = distinct.size() == 1;
  real->begin = Simplify(Real(hull.begin), outside);
  real->end = Simplify(Real(hull.end), outside);
  const Scope& inside = OpenedBy(loop);
  real->var = Bind(loop->name, kIndexType,
                   {real->begin.range().min, real->end.range().max - 1},
                   {.scope = &inside,
                    .interval = {real->begin, Simplify(real->end - 1, outside)},
                    .level = inside.enter});
  real_[loop->var] = real->var;
  return *(loops_[loop] = std::move(real));
}

Expr Scopes::Define(Scope& scope, const std::string& name, Expr value) {
  value = Simplify(value, scope);
  if (IsShort(value)) {
    return value;
  }
  const Expr var = Bind(name, kIndexType, value.range(),
                        {&scope, {value, value}, value, Level(value)});
  scope.symbols.emplace_back(Let{var, value});
  return var;
}

Expr Scopes::Read(Scope& scope, const std::string& name, Expr value,
                  ValueRange range) {
  const Expr var =
      Bind(name, value.type(), range, {.scope = &scope, .level = scope.enter});
  scope.symbols.emplace_back(Let{var, value});
  return var;
}

Expr Scopes::Varying(const std::string& name, const Interval& interval) {
  const ValueRange all = ValueRange::Of(kIndexType);
  return Bind(name, kIndexType,
              {interval.min ? interval.min.range().min : all.min,
               interval.max ? interval.max.range().max : all.max},
              {.interval = interval});
}

bool Scopes::IsFixed(Expr e, const Scope& scope) const {
  return !e.Has(Expr::kTouchesMemory | Expr::kHasReduce) &&
         std::ranges::all_of(FreeVars(e), [&](Expr var) {
           const auto found = bindings_.find(var);
           return found != bindings_.end() && found->second.scope != nullptr &&
                  found->second.scope->Encloses(scope);
         });
}

int Scopes::Level(Expr e) const {
  int level = 0;
  for (Expr var : FreeVars(e)) {
    const auto found = bindings_.find(var);
    level = std::max(level, found == bindings_.end() ? 0 : found->second.level);
  }
  return level;
}

Expr Scopes::Expand(Expr e, const Scope& scope) const {
  ExprMap<Expr> memo;
  auto expand = [&](auto& self, Expr root) -> Expr {
    return Rewrite(
        root,
        [&](Expr part) {
          const auto found = bindings_.find(part);
          const bool own = found != bindings_.end() &&
                           found->second.scope == &scope &&
                           found->second.definition;
          return own ? self(self, found->second.definition) : Expr();
        },
        memo);
  };
  return expand(expand, e);
}

void Scopes::Learn(Expr e, Scope& scope, int depth) {
  for (Expr var : FreeVars(e)) {
    const auto found = bindings_.find(var);
    if (depth > 0 && found != bindings_.end() && found->second.definition &&
        scope.known.insert(var).second) {
      const Expr definition = found->second.definition;
      Learn(definition, scope, depth - 1);
      scope.simplifier->Define(var, definition);
    }
  }
}

std::vector<Expr> Scopes::LoopFacts(const Scope& scope) {
  std::vector<Expr> facts;
  for (Loop* loop = scope.loop;
       loop != nullptr && facts.size() < 2 * kMaxKnownLoops;
       loop = At(loop).loop) {
    const RealLoop& real = LoopOf(loop);
    facts.push_back(Lt(real.var, real.end));
    facts.push_back(Le(real.begin, real.var));
  }
  std::ranges::reverse(facts);
  return facts;
}

Simplifier& Scopes::SimplifierAt(Scope& scope) {
  const std::vector<Expr> facts =
      scope.simplifier == nullptr ? LoopFacts(scope) : std::vector<Expr>();
  // Finding those loops may have needed this scope already.
  if (scope.simplifier == nullptr) {
    scope.simplifier = std::make_unique<Simplifier>(context());
    for (const std::vector<Expr>* list : {&tree_.facts, &facts}) {
      for (Expr fact : *list) {
        Learn(fact, scope, kLearningDepth);
        scope.simplifier->Assume(fact);
      }
    }
  }
  return *scope.simplifier;
}

std::optional<int64_t> Scopes::ExactUpperBound(Expr e, const Scope& scope) {
  std::vector<Expr> conditions = {e};
  absl::flat_hash_set<Expr> defined;
  for (size_t i = 0; i < conditions.size() && i < kMaxDefinitions; ++i) {
    for (Expr var : FreeVars(conditions[i])) {
      const auto found = bindings_.find(var);
      if (found != bindings_.end() && found->second.definition &&
          defined.insert(var).second) {
        conditions.push_back(Eq(var, found->second.definition));
      }
    }
  }
  const std::vector<Expr> loops = LoopFacts(scope);
  conditions.insert(conditions.end(), loops.begin(), loops.end());
  conditions.insert(conditions.end(), tree_.facts.begin(), tree_.facts.end());
  auto is_bound = [&](int64_t bound) {
    conditions.front() = Lt(bound, e);
    return solver_.Solve(conditions).kind == Solution::Kind::kNone;
  };
  if (!is_bound(kMaxExactBound)) {
    return std::nullopt;
  }
  int64_t high = 1;
  while (high < kMaxExactBound && !is_bound(high)) {
    high *= 2;
  }
  for (int64_t step = high / 4; step > 0; step /= 2) {
    high -= is_bound(high - step) ? step : 0;
  }
  return high;
}

Expr Scopes::Simplify(Expr e, Scope& scope) {
  if (e.is_const() || e.is_var()) {
    return e;
  }
  Simplifier& simplifier = SimplifierAt(scope);
  Learn(e, scope, kLearningDepth);
  return simplifier.Simplify(e);
}

std::optional<int64_t> Scopes::UpperBound(Expr e, Scope& scope) {
  e = Simplify(e, scope);
  Simplifier& simplifier = SimplifierAt(scope);
  Learn(e, scope, kLearningDepth);
  // A fused loop's extent is a product, which the prover takes as a whole.
  e = Rewrite(e, [&](Expr part) {
    if (part.op() != Op::kMul || part.type() != kIndexType ||
        part.operand(0).is_const() || part.operand(1).is_const() ||
        !simplifier.Prove(
            And(Le(0, part.operand(0)), Le(0, part.operand(1))))) {
      return Expr();
    }
    const std::optional<int64_t> a = UpperBound(part.operand(0), scope);
    const std::optional<int64_t> b = UpperBound(part.operand(1), scope);
    return a && b
               ? context().NewVar("product", kIndexType, {0, Int128{*a} * *b})
               : part;
  });
  const std::optional<int64_t> bound = simplifier.UpperBound(e);
  if (bound && *bound <= kMaxConstantBound) {
    return bound;
  }
  // The prover is good enough for what is in sizes alone.
  return Level(e) == 0 ? std::nullopt : ExactUpperBound(e, scope);
}

Bounds& Scopes::BoundsAt(Scope& scope) {
  Simplifier& simplifier = SimplifierAt(scope);
  if (scope.bounds == nullptr) {
    scope.bounds = std::make_unique<Bounds>(
        simplifier, [this, &scope](Expr leaf) -> std::optional<Interval> {
          const auto found = bindings_.find(leaf);
          if (found == bindings_.end()) {
            return Interval();
          }
          const Binding binding = found->second;
          if (binding.scope == nullptr || !binding.scope->Encloses(scope)) {
            return binding.interval;
          }
          Learn(leaf, scope, kLearningDepth);
          return std::nullopt;
        });
  }
  return *scope.bounds;
}

}  // namespace heddle::lower
