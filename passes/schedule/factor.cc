// cache_write and rfactor: a new func takes over a stage's work.
//
//   c[i] = sum(k: e)   =>   acc[i] = sum(k: e)            acc = c.cache_write()
//                           c[i] = acc[i]
//
//   c[i] = sum(ko, ki: e)   =>   part[i, u] = sum(ko: e)  part = c.rfactor(ki,
//   u)
//                                c[i] = sum(ki: part[i, ki])

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/build.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reducers.h"
#include "heddle/passes/schedule/restructure.h"
#include "heddle/passes/schedule/scan.h"

namespace heddle::sched {
namespace {

// Replaces the lets that a func cannot see by their values.
class LetInliner {
 public:
  explicit LetInliner(const LoopTree& tree) : tree_(tree) {}

  Expr operator()(Expr root) {
    return Rewrite(
        root,
        [&](Expr e) {
          const auto found = e.is_var() ? tree_.lets.find(e) : tree_.lets.end();
          if (found == tree_.lets.end()) {
            return Expr();
          }
          const Stage* let = found->second;
          if (let->parent == tree_.root && let->producer == nullptr) {
            return e;
          }
          unstable_ = let->stable ? unstable_ : let;
          return (*this)(let->values[0]);
        },
        memo_);
  }

  absl::Status Check(const Editor& editor) const {
    return unstable_ == nullptr
               ? absl::OkStatus()
               : editor.Refuse(
                     "it uses " + Quote(unstable_->name) +
                     ", which reads an array that changes before then");
  }

 private:
  const LoopTree& tree_;
  ExprMap<Expr> memo_;
  const Stage* unstable_ = nullptr;
};

bool UsesLoop(const Index& index, const Loop* loop) {
  return Uses(index.value, loop->var);
}

// Whether no assignment but `stage` is in `loop`.
bool IsPrivate(Loop* loop, const Stage& stage) {
  return std::ranges::all_of(StagesIn(loop), [&](const Stage* held) {
    return held == &stage || held->kind == Stage::Kind::kLet;
  });
}

// Gives the stage the loops from `top` inward to itself.
absl::Status Separate(Editor& editor, Loop* top, Stage& stage) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Stage*> stages,
                          Isolate(editor, top, &stage, true));
  HEDDLE_RETURN_IF_ERROR(editor.Validate(stages));
  return editor.RefuseIf(editor.test().Find(stages, {top->Depth()}));
}

// Takes `loops` from around the stage, with the lets that it no longer uses.
void RemoveLoops(const LoopTree& tree, Stage& stage,
                 std::span<Loop* const> loops) {
  DropUnusedLets(tree, stage);
  for (Loop* loop : loops) {
    for (Node* child : loop->children) {
      loop->parent->Insert(loop->Position(), child);
    }
    loop->parent->Remove(loop);
  }
}

// Adds a func of `indices` that has `values`. Returns its calls at `indices`.
absl::StatusOr<std::vector<Expr>> AddFunc(Editor& editor,
                                          std::span<const Expr> indices,
                                          std::span<const Expr> values) {
  Context& context = editor.context();
  const std::string& name = editor.directive().result.text;
  Func func = {.location = editor.directive().location};
  ExprMap<Expr> own;
  for (Expr index : indices) {
    func.indices.push_back(own[index] =
                               context.NewVar(index.name(), kIndexType));
  }
  std::vector<Expr> calls;
  for (Expr value : values) {
    func.symbols.push_back(context.NewVar(
        calls.empty() ? name : absl::StrCat(name, ".", calls.size()),
        Scalar::kBuffer));
    func.values.push_back(Substitute(value, own));
    calls.push_back(Call(func.symbols.back(), value.type().scalar(), indices,
                         context.NewSite(func.location)));
  }
  Producer& producer = AddProducer(editor.tree(), std::move(func));
  producer.derived = true;
  HEDDLE_RETURN_IF_ERROR(NameResult(editor, producer));
  return calls;
}

// A new func may not read the func that it is taken from, or a temp whose
// subscripts name the stage's loops.
absl::Status CheckMovable(const Editor& editor, const Stage& stage,
                          Expr value) {
  std::string obstacle;
  for (Expr var : FreeVars(value)) {
    const ArrayInfo* info = editor.tree().FindArray(var);
    if (stage.producer != nullptr &&
        editor.tree().FindProducer(var) == stage.producer) {
      obstacle = "it reads " + Quote(var.name()) + ", which it updates";
    } else if (info != nullptr && !info->expanded_over.empty()) {
      obstacle = "it reads " + Quote(var.name()) +
                 ", which has been moved out of the loop that declares it";
    }
  }
  return obstacle.empty() ? absl::OkStatus() : editor.Refuse(obstacle);
}

Expr Conjunction(Context& context, std::span<const Expr> guards,
                 Expr condition) {
  Expr all = context.Bool(true);
  for (Expr guard : guards) {
    all = And(all, guard);
  }
  return condition ? And(all, condition) : all;
}

// Rewrites loop variables as the indices that they make up, where it can.
Expr InIndices(Expr root, std::span<const Index> indices) {
  return Rewrite(root, [&](Expr e) {
    if (e.type() != kIndexType || e.is_const()) {
      return Expr();
    }
    LinearForm form = LinearForm::Of(e);
    bool changed = false;
    for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
      const LinearForm value = LinearForm::Of(index->value);
      if (value.terms.empty()) {
        continue;
      }
      const auto& [atom, coefficient] = value.terms.back();
      const int64_t present = form.CoefficientOf(atom);
      const auto excess =
          LinearForm::Combine(1, LinearForm::Of(index->var), -1, value);
      const auto traded =
          excess ? LinearForm::Combine(1, form, present / coefficient, *excess)
                 : std::nullopt;
      if (present != 0 && present % coefficient == 0 && traded) {
        form = *traded;
        changed = true;
      }
    }
    if (!changed) {
      return Expr();
    }
    Expr sum = e.context().Index(form.constant);
    for (const auto& [atom, coefficient] : form.terms) {
      sum = sum + MapOperands(atom, [&](Expr part) {
                    return InIndices(part, indices);
                  }) * coefficient;
    }
    return sum;
  });
}

// The parts of a stage that `rfactor` pulls apart.
struct Factoring {
  Reducer reducer = Reducer::kSum;
  std::vector<Index> kept;    // They become the func's dimensions.
  std::vector<Index> folded;  // The reduction is over these.
  std::vector<Loop*> loops;   // Those of `folded`, outermost first.

  bool Folds(Expr e) const {
    return std::ranges::any_of(
               folded,
               [&](const Index& index) { return Uses(e, index.var); }) ||
           std::ranges::any_of(
               loops, [&](const Loop* loop) { return Uses(e, loop->var); });
  }
};

// A reduction has its own indices. In `t[...] += e` they are those that the
// target does not use, as far out as the stage has their loops to itself.
absl::StatusOr<Factoring> Analyze(Editor& editor, Stage& stage, Loop* loop) {
  const std::optional<Op> op =
      stage.reducer ? CombinerOf(*stage.reducer) : stage.combine;
  const Type type = stage.reducer ? stage.term.type() : stage.values[0].type();
  const std::optional<Reducer> reducer = op ? ReducerOf(*op) : std::nullopt;
  if (!op || !reducer) {
    return editor.Refuse(
        stage.reducer
            ? "`argmax` and `argmin` have no partial results"
            : "it is no reduction, nor a `+=`, `-=`, `*=`, `min=` or `max=`");
  }
  if (!Commutes(*op, type, editor.tree().strict)) {
    return editor.Refuse("--strict keeps the order of float reductions");
  }
  const Expr target = LetInliner(editor.tree())(stage.targets[0]);
  auto may_fold = [&](const Index& index) {
    return stage.reducer ? index.reduces : !Uses(target, index.var);
  };
  Loop* top = loop;
  for (const Index& index : stage.indices) {
    if (!UsesLoop(index, loop)) {
      continue;
    }
    if (!may_fold(index)) {
      return editor.Refuse(
          "that is no loop of its reduction: " + Quote(index.var.name()) +
          " says which element is written");
    }
    for (Loop* outer = top; !stage.reducer && !outer->is_root();
         outer = outer->parent) {
      top = UsesLoop(index, outer) ? outer : top;
    }
  }
  if (stage.reducer) {
    top = stage.FirstReductionLoop();
  } else if (ReadsOwnTarget(editor.tree(), stage) ||
             editor.tree().MayFail(target)) {
    return editor.Refuse(
        "it reads what it writes, or where it writes depends on data");
  }
  while (!stage.reducer && !top->parent->is_root() &&
         IsPrivate(top->parent, stage)) {
    top = top->parent;
  }
  HEDDLE_RETURN_IF_ERROR(Separate(editor, top, stage));

  Factoring factoring = {.reducer = *reducer};
  const std::vector<Loop*> outside = top->Loops();
  for (const Index& index : stage.indices) {
    const bool folds =
        may_fold(index) &&
        (stage.reducer || std::ranges::none_of(outside, [&](Loop* outer) {
           return Uses(index.time, outer->var);
         }));
    (folds ? factoring.folded : factoring.kept).push_back(index);
    // Others in a shared loop are ordered against this stage by its indices.
    if (!folds && !factoring.folded.empty() &&
        std::ranges::any_of(
            outside, [&](Loop* outer) { return UsesLoop(index, outer); })) {
      return editor.Refuse(
          "it shares a loop that was written inside its reduction");
    }
  }
  for (Loop* candidate : stage.Loops()) {
    auto uses = [&](const Index& index) { return UsesLoop(index, candidate); };
    const bool folds = stage.reducer
                           ? stage.Reduces(candidate)
                           : candidate->Under(top->parent) != nullptr &&
                                 std::ranges::none_of(factoring.kept, uses);
    if (folds) {
      factoring.loops.push_back(candidate);
    }
  }
  for (const Index& index : factoring.kept) {
    LetInliner inline_lets(editor.tree());
    if (factoring.Folds(inline_lets(index.begin)) ||
        factoring.Folds(inline_lets(index.end)) ||
        factoring.Folds(inline_lets(index.step))) {
      return editor.Refuse("the range of " + Quote(index.var.name()) +
                           " depends on the reduction");
    }
  }
  if (std::ranges::count(factoring.loops, loop) == 0) {
    return editor.Refuse("that is no loop of its reduction");
  }
  return factoring;
}

// Moves from `from` to the result what `picks`.
std::vector<Expr> Take(std::vector<Expr>& from,
                       absl::FunctionRef<bool(Expr)> picks) {
  std::vector<Expr> taken;
  std::ranges::copy_if(from, std::back_inserter(taken), picks);
  std::erase_if(from, picks);
  return taken;
}

}  // namespace

absl::Status ApplyCacheWrite(Editor& editor) {
  LoopTree& tree = editor.tree();
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage,
                          FindStage(tree, editor.directive().stage));
  editor.Attempt("cache the writes of " + Quote(stage->name));
  if (stage->rescheduled) {
    return editor.Refuse("its loops have been changed already",
                         "put `cache_write` before the loop directives");
  }
  if (stage->reducer) {
    HEDDLE_RETURN_IF_ERROR(
        Separate(editor, stage->FirstReductionLoop(), *stage));
  }
  std::vector<Expr> indices;
  std::vector<Range> ranges;
  for (const Index& index : stage->indices) {
    if (index.reduces) {
      ranges.push_back(
          {index.var, index.begin, index.end, index.step, index.reverse});
    } else {
      indices.push_back(index.var);
    }
  }
  std::vector<Expr> values = stage->values;
  if (stage->reducer) {
    const Expr where =
        Conjunction(editor.context(), stage->terms.guards, stage->condition);
    values[0] = Substitute(
        values[0], stage->result,
        Reduction{*stage->reducer, ranges, where, stage->term}.ToExpr());
  }
  LetInliner inline_lets(tree);
  for (Expr& value : values) {
    value = inline_lets(value);
    HEDDLE_RETURN_IF_ERROR(CheckMovable(editor, *stage, value));
  }
  HEDDLE_RETURN_IF_ERROR(inline_lets.Check(editor));
  HEDDLE_ASSIGN_OR_RETURN(stage->values, AddFunc(editor, indices, values));

  std::vector<Loop*> loops = stage->Loops();
  std::erase_if(loops, [&](Loop* loop) { return !stage->Reduces(loop); });
  if (stage->reducer) {
    std::erase_if(stage->indices,
                  [](const Index& index) { return index.reduces; });
    stage->reducer.reset();
    stage->term = stage->result = stage->condition = {};
    stage->terms = {};
    stage->reduction_loops.clear();
  }
  RemoveLoops(tree, *stage, loops);
  if (stage->producer != nullptr && stage->layer == 0) {
    stage->producer->source.values = stage->values;
    stage->producer->is_copy = false;
  }
  return absl::OkStatus();
}

absl::Status ApplyRfactor(Editor& editor) {
  LoopTree& tree = editor.tree();
  Context& context = editor.context();
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  editor.Attempt("factor " + Quote(stage->name) + " over loop " +
                 Quote(editor.argument(0).text));
  HEDDLE_ASSIGN_OR_RETURN(const Factoring factoring,
                          Analyze(editor, *stage, loop));
  std::vector<Loop*> others = factoring.loops;
  std::erase(others, loop);
  const Term& name = editor.argument(1);
  if (std::ranges::any_of(
          factoring.kept,
          [&](const Index& index) { return index.var.name() == name.text; }) ||
      std::ranges::any_of(others, [&](Loop* other) {
        return stage->NameOf(other) == name.text;
      })) {
    return ErrorAt(name.location, "the new func would have two loops named " +
                                      Quote(name.text));
  }

  // Everything that depends on the reduction moves to the func.
  LetInliner inline_lets(tree);
  auto moves = [&](Expr e) {
    return stage->reducer || factoring.Folds(inline_lets(e));
  };
  Points& points = stage->reducer ? stage->terms : stage->points;
  const std::vector<Expr> constraints = Take(points.bounds, moves);
  const std::vector<Expr> guards = Take(points.guards, moves);
  const Expr condition = std::exchange(stage->condition, {});
  Expr& term = stage->reducer ? stage->term : stage->values[0];

  std::vector<Expr> other_vars;
  ExprMap<Expr> renamed;
  const Expr last = renamed[loop->var] =
      context.NewVar(name.text, kIndexType, loop->var.range());
  for (const Loop* other : others) {
    other_vars.push_back(other->var);
    renamed[other->var] =
        context.NewVar(stage->NameOf(other), kIndexType, other->var.range());
  }
  ExprMap<Expr> folded;
  for (const Index& index : factoring.folded) {
    folded[index.var] = InIndices(index.value, factoring.kept);
  }
  // The values of the indices may have lets in them too.
  auto for_func = [&](Expr e) {
    return Substitute(inline_lets(Substitute(inline_lets(e), folded)), renamed);
  };
  std::vector<Expr> in_indices;
  for (Expr constraint : constraints) {
    in_indices.push_back(InIndices(constraint, factoring.kept));
    for (Expr var : FreeVars(constraint)) {
      if (tree.lets.contains(var) && factoring.Folds(inline_lets(var))) {
        return editor.Refuse(
            "the bounds of its reduction depend on data that the reduction "
            "selects");
      }
    }
  }
  const Scan scan = ScanLoops(tree, others, in_indices);
  Reduction reduction = {.reducer = factoring.reducer, .body = for_func(term)};
  for (size_t i = 0; i < others.size(); ++i) {
    if (!scan.bounds[i].is_bounded()) {
      return editor.Refuse("loop " + Quote(others[i]->name) +
                           " would have no bounds");
    }
    reduction.ranges.push_back(
        {renamed[others[i]->var], for_func(scan.bounds[i].begin),
         for_func(scan.bounds[i].end), context.Index(1)});
  }
  reduction.where = for_func(Conjunction(
      context, scan.guards, Conjunction(context, guards, condition)));
  const Expr value =
      others.empty()
          ? Select(reduction.where, reduction.body,
                   Identity(context,
                            CombinerOf(factoring.reducer).value_or(Op::kAdd),
                            term.type()))
          : reduction.ToExpr();
  HEDDLE_RETURN_IF_ERROR(inline_lets.Check(editor));
  HEDDLE_RETURN_IF_ERROR(CheckMovable(editor, *stage, value));

  // What is left of the reduction is one index, the loop itself.
  const std::vector<Expr> projected = Project(constraints, other_vars);
  points.bounds.insert(points.bounds.end(), projected.begin(), projected.end());
  const LoopBounds range =
      BoundsFrom(Project(in_indices, other_vars), loop->var);
  if (!range.is_bounded() ||
      std::ranges::any_of(stage->Loops(), [&](const Loop* any) {
        return Uses(value, any->var) || Uses(range.begin, any->var) ||
               Uses(range.end, any->var);
      })) {
    return editor.Refuse(
        "its reduction's range depends on how its other loops are split",
        "put `rfactor` first");
  }
  std::vector<Expr> indices;
  for (const Index& index : factoring.kept) {
    indices.push_back(index.var);
  }
  indices.push_back(last);
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> calls,
                          AddFunc(editor, indices, {&value, 1}));
  term = calls[0];
  stage->indices = factoring.kept;
  stage->indices.push_back({.var = last,
                            .begin = range.begin,
                            .end = range.end,
                            .step = context.Index(1),
                            .value = loop->var,
                            .time = loop->var,
                            .reduces = stage->reducer.has_value()});
  if (stage->reducer) {
    stage->reduction_loops = {loop->var};
  } else {
    stage->speculative = true;
  }
  std::erase_if(stage->fusions, [&](const Fusion& fusion) {
    return factoring.Folds(fusion.fused);
  });

  // The other loops run in the func as they did here.
  Producer& part = tree.producers.back();
  part.definition->atomic = stage->atomic;
  const std::vector<Loop*> copies = part.definition->Loops();
  for (size_t i = 0; i < others.size(); ++i) {
    Loop* copy = copies[indices.size() + i];
    copy->kind = others[i]->kind;
    copy->axis = others[i]->axis;
    copy->is_pieces = others[i]->is_pieces;
    copy->marked_at = others[i]->marked_at;
  }
  RemoveLoops(tree, *stage, others);
  return editor.Validate({&stage, 1});
}

}  // namespace heddle::sched
