#include "heddle/passes/schedule/factoring.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/extract.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reducers.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {
namespace {

bool UsesLoop(const Index& index, const Loop* loop) {
  return Uses(index.value, loop->var);
}

// Whether no assignment but `stage` is in `loop`.
bool IsPrivate(Loop* loop, const Stage& stage) {
  return std::ranges::all_of(StagesIn(loop), [&](const Stage* held) {
    return held == &stage || held->kind == Stage::Kind::kLet;
  });
}

absl::StatusOr<Reducer> ReducerFor(const Editor& editor, const Stage& stage) {
  std::optional<Reducer> reducer = stage.reducer;
  if (!reducer && stage.combine) {
    reducer = ReducerOf(*stage.combine);
  }
  if (!reducer) {
    return editor.Refuse(
        "it is no reduction, nor a `+=`, `-=`, `*=`, `min=` or `max=`");
  }
  const Type type = stage.reducer ? stage.term.type() : stage.values[0].type();
  if (!Commutes(CombinerOf(*reducer).value_or(Op::kMax), type,
                editor.tree().strict)) {
    return editor.Refuse("--strict keeps the order of float reductions");
  }
  return *reducer;
}

// The terms may be computed ahead of the updates if the loops from `top` inward
// could all run atomically in parallel.
absl::Status CheckTermsAreIndependent(Editor& editor, Stage& stage,
                                      const Loop* top) {
  if (!ReadsOwnTarget(editor.tree(), stage)) {
    return absl::OkStatus();
  }
  const std::vector<Loop*> loops = stage.Loops();
  const std::span<Loop* const> inner = std::span(loops).subspan(top->Depth());
  std::vector<LoopKind> kinds;
  for (Loop* loop : inner) {
    kinds.push_back(std::exchange(loop->kind, LoopKind::kParallel));
  }
  const bool atomic = std::exchange(stage.atomic, true);
  const std::optional<Conflict> conflict =
      editor.test().Find(StagesIn(inner.front()), {top->Depth()});
  stage.atomic = atomic;
  for (size_t i = 0; i < inner.size(); ++i) {
    inner[i]->kind = kinds[i];
  }
  return editor.RefuseIf(conflict);
}

}  // namespace

bool Factoring::Folds(Expr e) const {
  return std::ranges::any_of(
             folded, [&](const Index& index) { return Uses(e, index.var); }) ||
         std::ranges::any_of(
             loops, [&](const Loop* loop) { return Uses(e, loop->var); });
}

absl::StatusOr<Factoring> FindFactoring(Editor& editor, Stage& stage,
                                        Loop* loop) {
  Factoring factoring;
  HEDDLE_ASSIGN_OR_RETURN(factoring.reducer, ReducerFor(editor, stage));
  LetInliner inline_lets(editor.tree());
  const Expr target = inline_lets(stage.targets[0]);
  if (stage.producer != nullptr && editor.tree().CheckedIndices(target) != 0) {
    return editor.Refuse(
        "it is a partial result whose subscripts are checked as they run");
  }
  // If `loop` moves the element, then all but bare subscripts are scattered.
  const bool scatters =
      !stage.reducer &&
      std::ranges::any_of(stage.indices, [&](const Index& index) {
        return UsesLoop(index, loop) && Uses(target, index.var);
      });
  auto may_fold = [&](const Index& index) {
    if (stage.reducer) {
      return index.reduces;
    }
    return scatters ? std::ranges::count(AccessIndices(target), index.var) == 0
                    : !Uses(target, index.var);
  };
  Loop* top = loop;
  for (const Index& index : stage.indices) {
    if (UsesLoop(index, loop) && !may_fold(index)) {
      return editor.Refuse(
          "that is no loop of its reduction: " + Quote(index.var.name()) +
          " says which element is written");
    }
    for (Loop* outer = top; UsesLoop(index, loop) && !outer->is_root();
         outer = outer->parent) {
      top = Uses(index.time, outer->var) ? outer : top;
    }
  }
  while (!top->parent->is_root() && IsPrivate(top->parent, stage)) {
    top = top->parent;
  }
  top = stage.reducer ? stage.FirstReductionLoop() : top;
  const size_t rank = AccessIndices(stage.targets[0]).size();
  HEDDLE_RETURN_IF_ERROR(Isolate(editor, top, &stage, true));
  if (AccessIndices(stage.targets[0]).size() != rank) {
    // The target is a temp that has left those loops, and now has their
    // indices.
    return FindFactoring(editor, stage, loop);
  }

  const std::vector<Loop*> outside = top->Loops();
  for (const Index& index : stage.indices) {
    const bool shared =
        !stage.reducer && std::ranges::any_of(outside, [&](Loop* outer) {
          return Uses(index.time, outer->var);
        });
    (may_fold(index) && !shared ? factoring.folded : factoring.kept)
        .push_back(index);
    // Others in a shared loop are ordered against this stage by its indices.
    if (shared && !factoring.folded.empty()) {
      return editor.Refuse(
          "it shares a loop that was written inside its reduction");
    }
  }
  for (Loop* candidate : stage.Loops()) {
    auto uses = [&](const Index& index) { return UsesLoop(index, candidate); };
    if (stage.reducer ? stage.Reduces(candidate)
                      : candidate->Under(top->parent) != nullptr &&
                            std::ranges::none_of(factoring.kept, uses)) {
      factoring.loops.push_back(candidate);
    }
  }
  for (const Index& index : factoring.kept) {
    if (std::ranges::any_of(
            std::vector{index.begin, index.end, index.step},
            [&](Expr e) { return factoring.Folds(inline_lets(e)); })) {
      return editor.Refuse("the range of " + Quote(index.var.name()) +
                           " depends on the reduction");
    }
  }
  if (std::ranges::count(factoring.loops, loop) == 0) {
    return editor.Refuse("that is no loop of its reduction");
  }
  if (stage.reducer) {
    return factoring;
  }
  // An index that may be out of bounds is checked with the terms that use it.
  for (int d = 0; d < std::ssize(AccessIndices(target)); ++d) {
    const Expr subscript = AccessIndices(target)[d];
    if (factoring.Folds(subscript) || editor.tree().MayFail(subscript) ||
        (editor.tree().CheckedIndices(target) >> d & 1) != 0) {
      factoring.scattered.push_back(d);
    }
  }
  HEDDLE_RETURN_IF_ERROR(
      CheckTermsAreIndependent(editor, stage, factoring.loops.front()));
  return factoring;
}

}  // namespace heddle::sched
