#include "heddle/passes/schedule/inliner.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

// The nodes that inlining may add to one stage.
constexpr size_t kMaxInlinedNodes = 50'000;

using IsInlined = absl::FunctionRef<bool(const Producer&)>;

// An argument may hold a copy of the func's own reduction, as in `f[f[0]]`, and
// nested reductions cannot share an index.
void RenameReductions(const Func& func, ExprMap<Expr>& values) {
  for (Expr value : func.values) {
    Walk(value, [&](Expr e) {
      if (e.op() == Op::kRange) {
        const Expr index = e.operand(0);
        values[index] =
            e.context().NewVar(index.name(), index.type(), index.range());
      }
      return true;
    });
  }
}

class Inliner {
 public:
  Inliner(const LoopTree& tree, IsInlined is_inlined)
      : tree_(tree), is_inlined_(is_inlined) {}

  bool exploded() const { return added_ > kMaxInlinedNodes; }

  Expr Expand(Expr root) {
    return Rewrite(
        root,
        [&](Expr e) {
          if (!e.Has(Expr::kHasCall) || exploded()) {
            return e;
          }
          const Producer* producer = e.op() == Op::kCall
                                         ? tree_.FindProducer(AccessSymbol(e))
                                         : nullptr;
          return producer != nullptr && is_inlined_(*producer)
                     ? ExpandCall(e, *producer)
                     : Expr();
        },
        memo_);
  }

 private:
  Expr ExpandCall(Expr call, const Producer& producer) {
    const Func& func = producer.source;
    std::vector<Expr> arguments;
    for (Expr index : AccessIndices(call)) {
      // In one form, so that a chain of stencils meets the same calls again.
      const Expr argument = Expand(index);
      const Expr form = argument.Has(Expr::kTouchesMemory)
                            ? argument
                            : LinearForm::Of(argument).ToExpr(tree_.context());
      arguments.push_back(form.may_wrap() ? argument : form);
    }
    const bool checked = tree_.CheckedIndices(call) != 0;
    const Expr key = Call(AccessSymbol(call), call.type().scalar(), arguments,
                          checked ? AccessSite(call) : -1);
    if (const auto found = calls_.find(key); found != calls_.end()) {
      return found->second;
    }
    ExprMap<Expr> values;
    for (int d = 0; d < producer.rank(); ++d) {
      values[func.indices[d]] = arguments[d];
    }
    const Expr text =
        func.values[std::ranges::find(func.symbols, AccessSymbol(call)) -
                    func.symbols.begin()];
    Walk(text, [&](Expr) { return ++added_ != 0; });
    if (key.Has(Expr::kHasReduce)) {
      RenameReductions(func, values);
    }
    Expr value = Substitute(text, values);
    if (checked) {
      // Only a copy of an array is called with checks. Its read takes them
      // back.
      value = tree_.context().Make(value.op(), value.type(), value.operands(),
                                   AccessSite(call));
    }
    value = Expand(value);
    // An argument is evaluated even if the func has no use for it.
    for (Expr argument : arguments) {
      if (tree_.MayFail(argument)) {
        value = Select(Eq(argument, argument), value, value);
      }
    }
    // So are a tuple's other values.
    for (Expr other : func.values) {
      if (other != text && tree_.MayFail(other)) {
        Walk(other, [&](Expr) { return ++added_ != 0; });
        other = Expand(Substitute(other, values));
        value = Select(Eq(other, other), value, value);
      }
    }
    return calls_[key] = value;
  }

  const LoopTree& tree_;
  IsInlined is_inlined_;
  ExprMap<Expr> memo_;
  ExprMap<Expr> calls_;
  size_t added_ = 0;
};

absl::Status Explosion(const LoopTree& tree, Stage& stage, IsInlined is_inlined,
                       Location location) {
  // The size of each func, with every call written out.
  absl::flat_hash_map<const Producer*, double> sizes;
  auto size_of = [&](Expr root) {
    double size = 0;
    Walk(root, [&](Expr e) {
      size +=
          1 +
          (e.op() == Op::kCall ? sizes[tree.FindProducer(AccessSymbol(e))] : 0);
      return true;
    });
    return size;
  };
  Stage* const stages[] = {&stage};
  const Producer* culprit = nullptr;
  for (const Producer* producer : FuncGraph(tree).Upstream(stages)) {
    if (!is_inlined(*producer)) {
      continue;
    }
    const double size = size_of(producer->source.values[0]);
    sizes[producer] = size;
    if (culprit == nullptr || sizes[culprit] < kMaxInlinedNodes / 100.0) {
      culprit = producer;
    }
    location = producer->inlined_at.value_or(location);
  }
  double size = 0;
  stage.ForEachValue([&](Expr& e) { size += size_of(e); });
  return Diagnostic(location.source ? location : stage.location,
                    absl::StrFormat("inlining would give %s a size of %.3g "
                                    "operations, and the limit is %d",
                                    Quote(stage.name), size, kMaxInlinedNodes))
      .Note(stage.location, Quote(stage.name) + " is here")
      .Help(absl::StrCat("store some of the funcs that it reads, as with `",
                         culprit->name(), ".compute_root()`"))
      .status();
}

}  // namespace

absl::Status InlineFuncs(const LoopTree& tree, std::span<Stage* const> stages,
                         IsInlined is_inlined, const Location& schedule) {
  for (Stage* stage : stages) {
    Inliner inliner(tree, is_inlined);
    stage->ForEachValue([&](Expr& e) { inliner.Expand(e); });
    if (inliner.exploded()) {
      return Explosion(tree, *stage, is_inlined, schedule);
    }
    stage->ForEachValue([&](Expr& e) { e = inliner.Expand(e); });
  }
  return absl::OkStatus();
}

}  // namespace heddle::sched
