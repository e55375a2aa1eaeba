#include "heddle/passes/lower/demand.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/passes/lower/float_bounds.h"

namespace heddle::lower {
namespace {

using sched::Stage;

// How many calls a stage's indices are followed through.
constexpr int kMaxExpansions = 300;
// Past this many visits, the conditions of selects are forgotten.
constexpr size_t kMaxConditionalVisits = 20'000;

bool HasQuotient(Expr root) {
  bool found = false;
  Walk(root, [&](Expr e) {
    found = found || e.op() == Op::kDiv || e.op() == Op::kMod;
    return !found;
  });
  return found;
}

// The values in begin..end, if there are any.
Interval Between(Expr begin, Expr end) {
  const Expr last = end - 1;
  const auto least =
      static_cast<int64_t>(std::min<Int128>(begin.range().min, 0));
  return {begin, last.may_wrap() ? Max(end, least + 1) - 1 : last};
}

// A table's values bound what is read from it. A masked read gives zero.
Interval ValuesOf(const Array& table) {
  Context& context = table.symbol.context();
  ValueRange range;
  for (Expr value : table.values) {
    range = {std::min(range.min, value.range().min),
             std::max(range.max, value.range().max)};
  }
  return {context.Index(static_cast<int64_t>(range.min)),
          context.Index(static_cast<int64_t>(range.max))};
}

}  // namespace

Demand::Demand(Scopes& scopes, Stage& stage, Scope& scope, Style style)
    : scopes_(scopes), stage_(stage), scope_(scope), style_(style) {
  for (const sched::Index& index : stage.indices) {
    const Expr range = RangeOf(index);
    vars_[index.var] = range;
  }
}

Expr Demand::RangeOf(const sched::Index& index) {
  int fixed = 0;
  int varying = 0;
  bool uniform = true;
  std::vector<sched::Loop*> loops = stage_.Loops();
  std::erase_if(loops, [&](sched::Loop* loop) {
    return !heddle::Uses(index.value, loop->var);
  });
  for (sched::Loop* loop : loops) {
    ++(scopes_.OpenedBy(loop).Encloses(scope_) ? fixed : varying);
  }
  if (varying == 0 && scopes_.IsFixed(scopes_.Real(index.value), scope_)) {
    return scopes_.Real(index.value);
  }
  const Expr begin = Analyze(index.begin);
  Interval declared = Between(begin, Analyze(index.end));
  if (fixed == 0) {
    // From further out, the windows add up to the same.
    if (const auto window = scopes_.WindowOf(index.begin);
        window && (style_.whole_windows || !scopes_.IsFixed(begin, scope_))) {
      declared = *window;
    }
    return scopes_.Varying(index.var.name(), declared);
  }
  for (sched::Loop* loop : loops) {
    uniform = uniform && scopes_.LoopOf(loop).uniform;
  }
  Bounds& bounds = scopes_.BoundsAt(scope_);
  Interval interval = bounds.Of(scopes_.Real(index.value));
  // Here the loops run past the index's range, and guards hold it back.
  if (!uniform || HasQuotient(index.value) || !interval.is_bounded()) {
    declared = {bounds.Of(declared.min).min, bounds.Of(declared.max).max};
    auto tighter = [&](Op op, Expr a, Expr b) {
      return a && b ? scopes_.Simplify(Binary(op, a, b), scope_) : (a ? a : b);
    };
    interval = {tighter(Op::kMax, interval.min, declared.min),
                tighter(Op::kMin, interval.max, declared.max)};
  }
  return scopes_.Varying(index.var.name(), interval);
}

Expr Demand::Analyze(Expr e) { return Analyze(e, stage_); }

Expr Demand::Analyze(Expr e, const Stage& reader) {
  std::unique_ptr<ExprMap<Expr>>& memo = memos_[&reader];
  if (memo == nullptr) {
    memo = std::make_unique<ExprMap<Expr>>();
  }
  return Rewrite(
      e, [&](Expr part) { return AnalyzeLeaf(part, reader); }, *memo);
}

Expr Demand::AnalyzeLeaf(Expr e, const Stage& reader) {
  const sched::LoopTree& tree = scopes_.tree();
  Context& context = scopes_.context();
  if (e.is_var()) {
    if (const auto found = vars_.find(e); found != vars_.end()) {
      return found->second;
    }
    const auto let = tree.lets.find(e);
    if (let != tree.lets.end() &&
        !scopes_.OpenedBy(let->second).Encloses(scope_)) {
      // A func's value may use a let of the kernel's, which has no indices.
      return Analyze(let->second->values[0], *let->second);
    }
    return scopes_.Real(e);
  }
  if (style_.follows_floats && e.op() == Op::kCast && e.type().is_integer() &&
      e.operand(0).type().is_float()) {
    const Expr cast = Cast(e.type().scalar(), Analyze(e.operand(0), reader));
    const Interval interval = BoundTruncation(scopes_, scope_, cast);
    return interval.is_bounded()
               ? Cast(e.type().scalar(), scopes_.Varying("scaled", interval))
               : cast;
  }
  if (e.op() == Op::kReduce) {
    const Reduction reduction = Reduction::Of(e);
    if (reduction.reducer != Reducer::kArgmax &&
        reduction.reducer != Reducer::kArgmin) {
      return context.NewVar("result", e.type());
    }
    const Expr first = Min(Analyze(reduction.ranges[0].begin, reader), -1);
    return scopes_.Varying(
        "winner",
        {first, Max(Analyze(reduction.ranges[0].end, reader), 0) - 1});
  }
  if (e.op() != Op::kRead && e.op() != Op::kCall) {
    return {};
  }
  const sched::Producer* producer = tree.FindProducer(AccessSymbol(e));
  if (producer != nullptr && producer->source.updates.empty() &&
      ++expansions_[e.type().is_float() ? 1 : 0] <= kMaxExpansions) {
    const Func& func = producer->source;
    ExprMap<Expr> arguments;
    for (int d = 0; d < producer->rank(); ++d) {
      arguments[func.indices[d]] = AccessIndices(e)[d];
    }
    const auto part =
        std::ranges::find(func.symbols, AccessSymbol(e)) - func.symbols.begin();
    // The func read its arrays at a time of its own.
    return Analyze(Substitute(func.values[part], arguments),
                   *producer->definition);
  }
  const sched::ArrayInfo* info = tree.FindArray(AccessSymbol(e));
  const Expr access =
      MapOperands(e, [&](Expr operand) { return Analyze(operand, reader); });
  // Within one statement, or in an array that never changes, equal subscripts
  // give one value.
  const bool constant = info != nullptr && !info->is_writable();
  const Expr key = context.Make(e.op(), e.type(), access.operands(),
                                constant ? 0 : reader.id + 1);
  if (const auto found = vars_.find(key); found != vars_.end()) {
    return found->second;
  }
  Expr value = context.NewVar(AccessSymbol(e).name(), e.type());
  if (constant && e.type().is_integer() &&
      std::ranges::all_of(AccessIndices(key), [&](Expr index) {
        return scopes_.IsFixed(index, scope_);
      })) {
    const Expr mask = InBounds(AccessIndices(key), ShapeBox(*info->array));
    const Expr load =
        Load(AccessSymbol(e), e.type().scalar(), AccessIndices(key),
             mask ? mask : context.Bool(true));
    value = scopes_.Read(scope_, AccessSymbol(e).name(), load, e.range());
  } else if (constant && info->array->role == Array::Role::kTable &&
             e.type().is_integer() && e.type() != Scalar::kU64) {
    value = Cast(e.type().scalar(), scopes_.Varying(AccessSymbol(e).name(),
                                                    ValuesOf(*info->array)));
  }
  return vars_[key] = value;
}

Demand::Uses Demand::Collect(bool conditional) {
  Context& context = scopes_.context();
  Expr runs = context.Bool(true);
  for (const sched::Points* points : {&stage_.points, &stage_.terms}) {
    for (Expr guard : conditional && !stage_.reducer ? points->guards
                                                     : std::vector<Expr>()) {
      runs = And(runs, guard);
    }
  }
  std::vector<std::pair<Expr, Expr>> pending;
  auto when = [&](Expr path, Expr condition) {
    return conditional && condition ? And(path, condition) : path;
  };
  Uses uses;
  for (Expr target : stage_.targets) {
    const Expr path = stage_.reducer ? runs : when(runs, stage_.condition);
    uses[AccessSymbol(target)].push_back({target, path, true});
    for (Expr index : AccessIndices(target)) {
      pending.emplace_back(index, path);
    }
  }
  for (Expr value : stage_.RightSide()) {
    pending.emplace_back(value, when(runs, stage_.condition));
  }
  if (stage_.condition) {
    pending.emplace_back(stage_.condition, runs);
  }

  absl::flat_hash_set<std::pair<Expr, Expr>> seen;
  while (!pending.empty()) {
    auto [e, path] = pending.back();
    pending.pop_back();
    if (seen.size() > kMaxConditionalVisits) {
      path = runs;
    }
    if (!e.Has(Expr::kTouchesMemory) || !seen.emplace(e, path).second) {
      continue;
    }
    if (e.op() == Op::kReduce) {
      // Inlining may have given one index several ranges.
      const Reduction reduction = Reduction::Of(e);
      ExprMap<Expr> own;
      for (const Range& range : reduction.ranges) {
        const Expr begin = Substitute(range.begin, own);
        const Expr end = Substitute(range.end, own);
        for (Expr part : {begin, end, Substitute(range.step, own)}) {
          pending.emplace_back(part, path);
        }
        const Expr first = Analyze(begin);
        own[range.index] =
            scopes_.Varying(range.index.name(), Between(first, Analyze(end)));
      }
      const Expr where = Substitute(reduction.where, own);
      pending.emplace_back(where, path);
      pending.emplace_back(Substitute(reduction.body, own), when(path, where));
      continue;
    }
    const bool lazy =
        e.op() == Op::kSelect || e.op() == Op::kAnd || e.op() == Op::kOr;
    for (int i = static_cast<int>(e.operands().size()) - 1; i >= 0; --i) {
      const bool on_false = i == 2 || e.op() == Op::kOr;
      pending.emplace_back(
          e.operand(i),
          conditional && lazy && i > 0
              ? And(path, on_false ? Not(e.operand(0)) : e.operand(0))
              : path);
    }
    if (e.op() == Op::kRead || e.op() == Op::kCall) {
      uses[AccessSymbol(e)].push_back(
          {e, path, IsOwnElement(scopes_.tree(), stage_, e)});
    }
  }
  return uses;
}

void Demand::AddTo(std::optional<Box>& box, const Query& query) {
  std::optional<Uses>& uses = uses_[query.conditional ? 1 : 0];
  if (!uses) {
    uses = Collect(query.conditional);
  }
  Bounds& bounds = scopes_.BoundsAt(scope_);
  for (Expr symbol : query.symbols) {
    for (const Use& use : (*uses)[symbol]) {
      if (use.is_target && !query.with_target) {
        continue;
      }
      Box own;
      for (Expr index : AccessIndices(use.access)) {
        const Expr e = Analyze(index);
        own.push_back(use.condition.Is(1)
                          ? bounds.Of(e)
                          : bounds.Of(e, Analyze(use.condition)));
      }
      for (size_t d = 0; box && d < own.size(); ++d) {
        own[d] = bounds.Hull((*box)[d], own[d]);
      }
      box = std::move(own);
    }
  }
}

}  // namespace heddle::lower
