// rfactor: a new func computes partial results, and the stage merges them.
//
//   c[i] = sum(ko, ki: e)       =>   part[i, u] = sum(ko: e)
//                                    c[i] = sum(ki: part[i, ki])
//
//   for y, x { h[a[y, x]] += e }   =>   part[b, u] = 0
//                                       for x { part[a[u, x], u] += e }
//                                       for y, b { h[b] += part[b, y] }
//
// The partial result of an `argmax` is where its own winner lies. The stage
// then compares the terms there.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/extract.h"
#include "heddle/passes/schedule/factoring.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reducers.h"
#include "heddle/passes/schedule/scan.h"

namespace heddle::sched {
namespace {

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

// Moves from `from` to the result what `picks`.
std::vector<Expr> Take(std::vector<Expr>& from,
                       absl::FunctionRef<bool(Expr)> picks) {
  std::vector<Expr> taken;
  std::ranges::copy_if(from, std::back_inserter(taken), picks);
  std::erase_if(from, picks);
  return taken;
}

class Factorer {
 public:
  Factorer(Editor& editor, Stage& stage, Loop* loop, Factoring factoring)
      : editor_(editor),
        tree_(editor.tree()),
        context_(editor.context()),
        stage_(stage),
        loop_(loop),
        factoring_(std::move(factoring)),
        others_(factoring_.loops),
        inline_lets_(tree_) {
    std::erase(others_, loop);
  }

  absl::Status Run() {
    HEDDLE_RETURN_IF_ERROR(NameDimensions());
    HEDDLE_RETURN_IF_ERROR(TakeReduction());
    Stage* worker = nullptr;
    if (!factoring_.scattered.empty()) {
      HEDDLE_ASSIGN_OR_RETURN(worker, Scatter());
    } else {
      HEDDLE_RETURN_IF_ERROR(CombinerOf(factoring_.reducer) ? Gather()
                                                            : Nominate());
      worker = tree_.producers.back().definition;
    }
    // The other loops run in the func as they did here.
    worker->atomic = stage_.atomic;
    const std::vector<Loop*> loops = worker->Loops();
    for (size_t i = 0; i < others_.size(); ++i) {
      Loop* copy = loops[loops.size() - others_.size() + i];
      copy->kind = others_[i]->kind;
      copy->axis = others_[i]->axis;
      copy->is_pieces = others_[i]->is_pieces;
      copy->marked_at = others_[i]->marked_at;
    }
    stage_.speculative = !stage_.reducer;
    RemoveLoops(tree_, stage_, others_);
    HEDDLE_RETURN_IF_ERROR(editor_.Validate(std::vector{&stage_, worker}));
    if (factoring_.scattered.empty()) {
      return absl::OkStatus();
    }
    // The stage now updates every element.
    const std::vector<Loop*> around = stage_.Loops();
    return editor_.RefuseIf(editor_.test().Find(StagesIn(around.front()), {}));
  }

 private:
  Expr& term() { return stage_.reducer ? stage_.term : stage_.values[0]; }

  // `e` in the func's variables. The values of indices may have lets in them
  // too.
  Expr ForFunc(Expr e) {
    return Substitute(inline_lets_(Substitute(inline_lets_(e), folded_)),
                      renamed_);
  }

  absl::Status NameDimensions() {
    std::vector<std::string> names;
    for (const Index& index : factoring_.kept) {
      dimensions_.push_back(index.var);
      names.push_back(index.var.name());
    }
    for (const Loop* other : others_) {
      names.push_back(stage_.NameOf(other));
      renamed_[other->var] =
          context_.NewVar(names.back(), kIndexType, other->var.range());
    }
    for (int d : factoring_.scattered) {
      const std::string name = stage_.producer != nullptr
                                   ? stage_.producer->source.indices[d].name()
                                   : absl::StrCat("d", d);
      names.push_back(
          LookUpLoop(stage_, name) == nullptr ? name : absl::StrCat("d", d));
      dimensions_.push_back(context_.NewVar(names.back(), kIndexType));
    }
    const Term& name = editor_.argument(1);
    if (std::ranges::count(names, name.text) != 0) {
      return ErrorAt(name.location, "the new func would have two loops named " +
                                        Quote(name.text));
    }
    dimensions_.push_back(renamed_[loop_->var] = context_.NewVar(
                              name.text, kIndexType, loop_->var.range()));
    for (const Index& index : factoring_.folded) {
      Expr value = InIndices(index.value, factoring_.kept);
      // Counted in steps from an end that is data, it would lose its bounds.
      if ((index.reverse || !index.step.Is(1)) &&
          inline_lets_(value).Has(Expr::kTouchesMemory)) {
        value = Max(Min(value, index.end - 1), index.begin);
      }
      folded_[index.var] = value;
    }
    return absl::OkStatus();
  }

  // Moves all that depends on the reduction to `partial_`. What is left of it
  // in the stage is one index, the loop itself.
  absl::Status TakeReduction() {
    auto moves = [&](Expr e) {
      return stage_.reducer || factoring_.Folds(inline_lets_(e));
    };
    Points& points = stage_.reducer ? stage_.terms : stage_.points;
    const std::vector<Expr> constraints = Take(points.bounds, moves);
    const Expr chosen = Conjunction(context_, Take(points.guards, moves),
                                    std::exchange(stage_.condition, {}));
    std::vector<Expr> in_indices;
    for (Expr constraint : constraints) {
      in_indices.push_back(InIndices(constraint, factoring_.kept));
      for (Expr var : FreeVars(constraint)) {
        if (tree_.lets.contains(var) && factoring_.Folds(inline_lets_(var))) {
          return editor_.Refuse(
              "the bounds of its reduction depend on data that the reduction "
              "selects");
        }
      }
    }
    const Scan scan = ScanLoops(tree_, others_, in_indices);
    std::vector<Expr> other_vars;
    for (size_t i = 0; i < others_.size(); ++i) {
      if (!scan.bounds[i].is_bounded()) {
        return editor_.Refuse("loop " + Quote(others_[i]->name) +
                              " would have no bounds");
      }
      other_vars.push_back(others_[i]->var);
      partial_.ranges.push_back(
          {renamed_[others_[i]->var], ForFunc(scan.bounds[i].begin),
           ForFunc(scan.bounds[i].end), context_.Index(1)});
    }
    partial_.reducer = factoring_.reducer;
    partial_.where = ForFunc(Conjunction(context_, scan.guards, chosen));
    partial_.body = ForFunc(term());
    for (int d : factoring_.scattered) {
      subscripts_.push_back(ForFunc(AccessIndices(stage_.targets[0])[d]));
    }

    std::ranges::copy(Project(constraints, other_vars),
                      std::back_inserter(points.bounds));
    const LoopBounds range =
        BoundsFrom(Project(in_indices, other_vars), loop_->var);
    if (!range.is_bounded()) {
      return editor_.Refuse("the loop would have no bounds");
    }
    std::vector<Expr> moved = {partial_.ToExpr(), range.begin, range.end};
    moved.insert(moved.end(), subscripts_.begin(), subscripts_.end());
    for (Expr e : moved) {
      HEDDLE_RETURN_IF_ERROR(CheckMovable(editor_, stage_, e));
      if (std::ranges::any_of(stage_.Loops(), [&](const Loop* any) {
            return Uses(e, any->var);
          })) {
        return editor_.Refuse(
            "its reduction's range depends on how its other loops are split",
            "put `rfactor` before those directives");
      }
    }
    const bool reverse = stage_.indices.back().reverse;
    stage_.indices = factoring_.kept;
    stage_.indices.push_back(
        {.var = dimensions_.back(),
         .begin = range.begin,
         .end = range.end,
         .step = context_.Index(1),
         .reverse = stage_.reducer && !CombinerOf(*stage_.reducer) && reverse,
         .value = loop_->var,
         .time = loop_->var,
         .reduces = stage_.reducer.has_value()});
    stage_.reduction_loops =
        stage_.reducer ? std::vector{loop_->var} : std::vector<Expr>();
    std::erase_if(stage_.fusions, [&](const Fusion& fusion) {
      return factoring_.Folds(fusion.fused);
    });
    return inline_lets_.Check(editor_);
  }

  Expr Neutral() const {
    return Identity(context_, CombinerOf(factoring_.reducer).value_or(Op::kAdd),
                    partial_.body.type());
  }

  absl::StatusOr<Expr> AddPart(Expr value) {
    HEDDLE_ASSIGN_OR_RETURN(
        const std::vector<Expr> calls,
        AddResult(editor_, NewFunc(editor_, dimensions_, {&value, 1}),
                  dimensions_));
    return calls[0];
  }

  absl::Status Gather() {
    HEDDLE_ASSIGN_OR_RETURN(
        term(), AddPart(others_.empty()
                            ? Select(partial_.where, partial_.body, Neutral())
                            : partial_.ToExpr()));
    return absl::OkStatus();
  }

  absl::Status Nominate() {
    // The partial result must tell its winner from none, and rise as written.
    if (others_.size() > 1 ||
        (!others_.empty() && (others_[0]->var.range().min < 0 ||
                              others_[0]->is_pieces || stage_.factored))) {
      return editor_.Refuse(
          "an `argmax` or `argmin` can be factored once, after at most one "
          "split");
    }
    const Expr none = context_.Index(-1);
    HEDDLE_ASSIGN_OR_RETURN(
        const Expr nominee,
        AddPart(others_.empty()
                    ? Select(partial_.where, context_.Index(0), none)
                    : partial_.ToExpr()));
    auto at_nominee = [&](Expr e) {
      return others_.empty() ? e
                             : Substitute(e, partial_.ranges[0].index, nominee);
    };
    stage_.condition = Le(0, nominee);
    stage_.term = at_nominee(partial_.body);
    stage_.winner = at_nominee(ForFunc(stage_.winner));
    stage_.factored = true;
    return absl::OkStatus();
  }

  // The elements that the stage may have written along a scattered dimension.
  absl::StatusOr<Producer::Extent> ElementsOf(int dimension) const {
    if (stage_.producer == nullptr) {
      const ArrayInfo& info = *tree_.FindArray(AccessSymbol(stage_.targets[0]));
      if (!info.expanded_over.empty()) {
        return editor_.Refuse(
            "it writes a temp that has been moved out of the loop that "
            "declares it");
      }
      // An index is out of bounds in an empty array too, so the merge must
      // look.
      return Producer::Extent{
          context_.Index(0),
          Max(Min(info.array->shape[dimension], kSizeLimit), 1)};
    }
    for (const Stage* other : stage_.producer->Stages()) {
      if (other != &stage_ && other->layer == stage_.layer &&
          other->kind == Stage::Kind::kAssign) {
        return editor_.Refuse(
            "it scatters, and shares its `for` or `if` with another update");
      }
    }
    return stage_.producer->boxes[stage_.layer][dimension];
  }

  absl::StatusOr<Stage*> Scatter() {
    const Expr target = stage_.targets[0];
    const Location& location = editor_.directive().location;
    const Expr neutral = Neutral();
    Func func = NewFunc(editor_, dimensions_, {&neutral, 1});
    const size_t first = factoring_.kept.size();
    Update& update = func.updates.emplace_back();
    update.pure.resize(dimensions_.size());
    ExprMap<Expr> own;
    std::vector<Expr> at;
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      if (d < first || d + 1 == dimensions_.size()) {
        update.pure[d] = own[dimensions_[d]] = context_.NewVar(
            dimensions_[d].name(), kIndexType, dimensions_[d].range());
      }
      at.push_back(update.pure[d] ? update.pure[d] : subscripts_[d - first]);
    }
    // The array's checks move with their subscripts.
    const int site = context_.NewSite(context_.site(AccessSite(target)));
    if (const uint64_t checked = tree_.CheckedIndices(target); checked != 0) {
      LoopTree::Check& check =
          tree_.checks[site] = {AccessSymbol(target), checked};
      check.positions.resize(AccessIndices(target).size());
      for (size_t i = 0; i < subscripts_.size(); ++i) {
        check.positions[factoring_.scattered[i]] = static_cast<int>(first + i);
      }
    }
    kernel::Assign assign = {
        .targets = {Call(func.symbols[0], target.type().scalar(), at, site)},
        .values = {partial_.body},
        .combine = CombinerOf(factoring_.reducer),
        .location = location};
    update.body = {
        kernel::If{partial_.where, {std::move(assign)}, {}, location}};
    for (auto range = partial_.ranges.rbegin(); range != partial_.ranges.rend();
         ++range) {
      update.body = {kernel::For{*range, std::move(update.body), location}};
    }
    ForEachExpr(update.body, [&](Expr& e) { e = Substitute(e, own); });
    HEDDLE_ASSIGN_OR_RETURN(stage_.values,
                            AddResult(editor_, std::move(func), dimensions_));
    // It is one stage to the schedule, and the update is where the work is.
    Stage* worker = tree_.producers.back().Stages().back();
    tree_.labels[editor_.directive().result.text] = worker;

    std::vector<Expr> element(AccessIndices(target).begin(),
                              AccessIndices(target).end());
    for (size_t i = 0; i < subscripts_.size(); ++i) {
      HEDDLE_ASSIGN_OR_RETURN(const Producer::Extent extent,
                              ElementsOf(factoring_.scattered[i]));
      const Expr index = element[factoring_.scattered[i]] =
          dimensions_[first + i];
      Loop* inner = tree_.NewLoop();
      inner->name = index.name();
      inner->var = inner->value = context_.NewVar(
          index.name(), kIndexType,
          {extent.begin.range().min, extent.end.range().max - 1});
      stage_.parent->Insert(stage_.Position(), inner);
      stage_.parent->Remove(&stage_);
      inner->Append(&stage_);
      stage_.indices.push_back({.var = index,
                                .begin = extent.begin,
                                .end = extent.end,
                                .step = context_.Index(1),
                                .value = inner->var,
                                .time = inner->var});
      stage_.points.bounds.push_back(inner->var - extent.begin);
      stage_.points.bounds.push_back(extent.end - inner->var - 1);
    }
    element.insert(element.begin(), AccessSymbol(target));
    stage_.targets[0] = context_.Make(target.op(), target.type(), element,
                                      context_.NewSite(location));
    return worker;
  }

  Editor& editor_;
  LoopTree& tree_;
  Context& context_;
  Stage& stage_;
  Loop* loop_;
  Factoring factoring_;
  std::vector<Loop*> others_;  // The reduction's loops that move to the func.
  LetInliner inline_lets_;
  std::vector<Expr> dimensions_;  // The func's: kept, scattered, then the loop.
  ExprMap<Expr> folded_;
  ExprMap<Expr> renamed_;
  Reduction partial_ = {};
  std::vector<Expr> subscripts_;  // Of the scattered dimensions.
};

}  // namespace

absl::Status ApplyRfactor(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  editor.Attempt("factor " + Quote(stage->name) + " over loop " +
                 Quote(editor.argument(0).text));
  HEDDLE_ASSIGN_OR_RETURN(Factoring factoring,
                          FindFactoring(editor, *stage, loop));
  return Factorer(editor, *stage, loop, std::move(factoring)).Run();
}

}  // namespace heddle::sched
