// split, tile and split_at.
//
//   for i in a..b   =>   for io, ii in 0..n      i = a + n * io + ii
//
// The constraint i < b stays as it is, and becomes the tail.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reindex.h"

namespace heddle::sched {
namespace {

constexpr char kGuardHelp[] = "`tail=guard` is always legal";

bool AlwaysDivides(const LoopTree& tree, Loop* loop, Expr extent,
                   int64_t factor) {
  Solver solver;
  return std::ranges::all_of(StagesIn(loop), [&](const Stage* stage) {
    std::vector<Expr> conditions = tree.facts;
    for (Expr constraint : ConstraintsOn(*stage, loop)) {
      conditions.push_back(Le(0, constraint));
    }
    conditions.push_back(Ne(extent % factor, 0));
    return stage->is_passenger() ||
           solver.Solve(conditions).kind == Solution::Kind::kNone;
  });
}

// Whether `extent` depends on the box of the stage's func, and on no loop or
// let.
bool IsInferred(const Stage& stage, Expr extent) {
  if (stage.producer == nullptr) {
    return false;
  }
  return std::ranges::all_of(FreeVars(extent),
                             [&](Expr var) {
                               return std::ranges::any_of(
                                   stage.producer->boxes[stage.layer],
                                   [&](const Producer::Extent& side) {
                                     return side.begin == var ||
                                            side.end == var;
                                   });
                             }) &&
         !FreeVars(extent).empty();
}

absl::Status CheckTail(Editor& editor, Loop* loop, Expr extent,
                       int64_t factor) {
  const Tail tail = editor.directive().tail;
  for (Stage* stage : StagesIn(loop)) {
    if (stage->kind != Stage::Kind::kAssign) {
      continue;
    }
    if (tail == Tail::kShift && (stage->combine || stage->Reduces(loop) ||
                                 ReadsOwnTarget(editor.tree(), *stage))) {
      return editor.Refuse("`tail=shift` runs some iterations twice, and " +
                               Quote(stage->name) + " reads what it writes",
                           kGuardHelp);
    }
    const bool defines = stage->producer != nullptr && stage->layer == 0 &&
                         !stage->Reduces(loop);
    if (tail == Tail::kRound && !defines) {
      if (AlwaysDivides(editor.tree(), loop, extent, factor)) {
        break;
      }
      absl::Status refusal = editor.Refuse(
          absl::StrCat("`tail=round` would run ", Quote(stage->name),
                       " past the loop's end wherever ", factor,
                       " does not divide its extent"),
          absl::StrCat(kGuardHelp, "; or `assume` that it divides"));
      if (!IsInferred(*stage, extent)) {
        return refusal;
      }
      editor.tree().rounds.push_back(
          {stage, extent % factor, std::string(refusal.message())});
    }
    stage->repeats = stage->repeats || tail == Tail::kShift;
  }
  return absl::OkStatus();
}

// Puts a new loop between `loop` and its children.
Loop* Deepen(LoopTree& tree, Loop* loop) {
  Loop* inner = tree.NewLoop();
  for (Node* child : loop->children) {
    inner->Append(child);
  }
  loop->children.clear();
  loop->Append(inner);
  return inner;
}

}  // namespace

absl::Status CheckNewLoopNames(const Stage& stage, std::span<const Term> names,
                               std::span<Loop* const> replaced) {
  for (const Term& name : names) {
    const Loop* holder = LookUpLoop(stage, name.text);
    if ((holder != nullptr && std::ranges::count(replaced, holder) == 0) ||
        &*std::ranges::find(names, name.text, &Term::text) != &name) {
      return ErrorAt(name.location, Quote(stage.name) +
                                        " would have two loops named " +
                                        Quote(name.text));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Loop*> Split(Editor& editor, Loop* loop,
                            const std::string& outer_name,
                            const std::string& inner_name, int64_t factor) {
  LoopTree& tree = editor.tree();
  const bool shifts = editor.directive().tail == Tail::kShift;
  LoopBounds bounds = loop->skewed && !shifts
                          ? BoundsOf(tree, loop, loop->Loops())
                          : LoopBounds();
  if (!bounds.is_bounded()) {
    bounds = BoundsOf(tree, loop);
  }
  if (!bounds.is_bounded()) {
    return editor.Refuse("loop " + Quote(loop->name) +
                         " has no bounds to count from");
  }
  const Expr extent = bounds.end - bounds.begin;
  HEDDLE_RETURN_IF_ERROR(CheckTail(editor, loop, extent, factor));

  const Int128 reach = loop->var.range().max - bounds.begin.range().min;
  const Expr outer =
      editor.context().NewVar(outer_name.empty() ? loop->name : outer_name,
                              kIndexType, {0, reach / factor});
  const Expr inner =
      editor.context().NewVar(inner_name, kIndexType, {0, factor - 1});
  std::vector<Expr> constraints = {outer, inner, (factor - 1) - inner};
  Expr start = outer * factor;
  if (shifts) {
    KeepImplications({&loop, 1});
    constraints.push_back(extent - start - 1);
    start = Max(Min(start, extent - factor), 0);
  }
  const Expr value =
      bounds.begin.Is(0) ? start + inner : bounds.begin + start + inner;
  Reindex({&loop, 1}, {&value, 1}, std::vector{outer, inner}, constraints);

  Loop* inner_loop = Deepen(tree, loop);
  Rename(loop, outer, outer_name);
  Rename(inner_loop, inner, inner_name);
  for (PrefetchHint& hint : loop->prefetches) {
    hint.distance = (hint.distance + factor - 1) / factor;
  }
  inner_loop->skewed = loop->skewed;
  inner_loop->marked_at = loop->marked_at;
  if (loop->kind == LoopKind::kVector || loop->kind == LoopKind::kUnrolled) {
    inner_loop->kind = loop->kind;
    loop->kind =
        loop->kind == LoopKind::kVector ? LoopKind::kSerial : loop->kind;
  }
  const std::vector<Stage*> stages = StagesIn(loop);
  HEDDLE_RETURN_IF_ERROR(editor.Validate(stages));
  if (shifts) {
    HEDDLE_RETURN_IF_ERROR(
        editor.RefuseIf(editor.test().Find(stages, {loop->Depth()})));
  }
  return inner_loop;
}

absl::Status ApplySplit(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t factor,
                          editor.Number(3, 1, "a split factor"));
  const std::span<const Term> names =
      std::span(editor.directive().arguments).subspan(1, 2);
  HEDDLE_RETURN_IF_ERROR(CheckNewLoopNames(*stage, names, {&loop, 1}));
  editor.Attempt("split loop " + Quote(editor.argument(0).text) + " of " +
                 Quote(stage->name));
  return Split(editor, loop, names[0].text, names[1].text, factor).status();
}

absl::Status ApplyTile(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  std::vector<Loop*> loops;
  for (int i = 0; i < 2; ++i) {
    HEDDLE_ASSIGN_OR_RETURN(loops.emplace_back(),
                            FindLoop(*stage, NameOf(editor.argument(i))));
  }
  editor.Attempt("tile loops " + Quote(editor.argument(0).text) + " and " +
                 Quote(editor.argument(1).text) + " of " + Quote(stage->name));
  if (loops[0] == loops[1]) {
    return editor.Refuse("they are one loop");
  }
  const std::span<const Term> names =
      std::span(editor.directive().arguments).subspan(2, 4);
  HEDDLE_RETURN_IF_ERROR(CheckNewLoopNames(*stage, names, loops));
  for (int i = 0; i < 2; ++i) {
    HEDDLE_ASSIGN_OR_RETURN(const int64_t factor,
                            editor.Number(6 + i, 1, "a tile's extent"));
    HEDDLE_ASSIGN_OR_RETURN(Loop * inner, Split(editor, loops[i], names[i].text,
                                                names[2 + i].text, factor));
    loops.push_back(inner);
  }
  return Reorder(editor, *stage, loops);
}

// The two loops are one inside a loop over the pieces, so that later directives
// and placements serve both. Lowering writes the pieces out.
absl::Status ApplySplitAt(Editor& editor) {
  LoopTree& tree = editor.tree();
  Context& context = editor.context();
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(Expr cut, Evaluate(*tree.kernel, editor.argument(1),
                                             stage, loop->Loops()));
  if (cut.type().is_bool()) {
    return ErrorAt(editor.argument(1).location,
                   "expected a value of the loop, not a condition");
  }
  constexpr auto kLimit = static_cast<int64_t>(kLoopLimit);
  if (!ValueRange{-kLimit, kLimit}.Contains(cut.range())) {
    cut = Max(Min(cut, kLimit), -kLimit);
  }

  Loop* pieces = tree.NewLoop();
  pieces->is_pieces = true;
  pieces->kind = LoopKind::kUnrolled;
  pieces->marked_at = editor.directive().location;
  const Expr piece = context.NewVar(loop->name + ".piece", kIndexType, {0, 1});
  Rename(pieces, piece, piece.name());
  // Each constraint is slack in the other piece.
  const Expr past = loop->direction > 0 ? loop->value - cut : cut - loop->value;
  const Expr is_first = Eq(piece, 0);
  const Expr slack = context.Index(4 * kLimit);
  const Expr none = context.Index(0);
  std::vector<Expr> constraints = {piece, 1 - piece};
  constraints.push_back(past + Select(is_first, slack, none));
  constraints.push_back(Select(is_first, none, slack) - past - 1);
  Reindex({&loop, 1}, {&loop->var, 1}, std::vector{piece, loop->var},
          constraints);

  Loop* parent = loop->parent;
  parent->Insert(loop->Position(), pieces);
  parent->Remove(loop);
  pieces->Append(loop);
  return editor.Validate(StagesIn(loop));
}

}  // namespace heddle::sched
