// reorder, fuse, skew and shift: the same points, in other loops.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reindex.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {
namespace {

// A fused loop with more iterations than this would never end.
constexpr int64_t kMaxFusedExtent = int64_t{1} << 56;
// An inner loop with a constant bound up to this is fused at that extent.
constexpr int64_t kMaxConstantExtent = 4096;

// The loops from `outer` to `inner`, both included.
std::vector<Loop*> Band(Loop* outer, Loop* inner) {
  std::vector<Loop*> band = inner->Loops();
  band.erase(band.begin(), std::ranges::find(band, outer));
  band.push_back(inner);
  return band;
}

// Isolates `band`, puts it in `order`, and tests the result.
absl::Status Rearrange(Editor& editor, std::span<Loop* const> band,
                       std::span<Loop* const> order) {
  const int depth = band.front()->Depth();
  HEDDLE_RETURN_IF_ERROR(Isolate(editor, band.front(), band.back(), true));
  if (std::ranges::equal(band, order)) {
    return absl::OkStatus();
  }
  const std::vector<Stage*> stages = StagesIn(band.front());
  Permute(band, order);
  HEDDLE_RETURN_IF_ERROR(editor.Validate(stages));
  return editor.RefuseIf(editor.test().Find(stages, {depth}));
}

// Constant bounds make `fuse` divide by a constant; the tail becomes a guard.
LoopBounds InnerBounds(const LoopTree& tree, Loop* outer, Loop* inner) {
  std::vector<Loop*> ignored = inner->Loops();
  const LoopBounds widest = BoundsOf(tree, inner, ignored);
  if (widest.is_bounded() && widest.begin.is_const() && widest.end.is_const() &&
      widest.end.int_value() - widest.begin.int_value() <= kMaxConstantExtent) {
    return widest;
  }
  return BoundsOf(tree, inner, {&outer, 1});
}

// Gives `loop` the variable `loop->var + offset`.
absl::Status Displace(Editor& editor, Loop* loop, Expr offset) {
  const Expr moved = loop->var + offset;
  const Expr var =
      editor.context().NewVar(loop->name, kIndexType, moved.range());
  const Expr value = var - offset;
  Reindex({&loop, 1}, {&value, 1}, {&var, 1}, {});
  loop->var = var;
  loop->value = loop->direction > 0 ? var : -var;
  return moved.may_wrap() ? editor.Refuse("its values would overflow")
                          : absl::OkStatus();
}

}  // namespace

absl::Status Reorder(Editor& editor, Stage& stage,
                     std::span<Loop* const> loops) {
  const std::vector<Loop*> current = stage.Loops();
  std::vector<Loop*> order = current;
  size_t next = 0;
  for (Loop*& loop : order) {
    if (std::ranges::count(loops, loop) != 0) {
      loop = loops[next++];
    }
  }
  // The pieces of a `split_at` stay outside all the loops that they held.
  for (auto pieces = current.rbegin(); pieces != current.rend(); ++pieces) {
    if ((*pieces)->is_pieces) {
      std::erase(order, *pieces);
      order.insert(
          std::ranges::find_if(
              order,
              [&](Loop* loop) { return loop->Under(*pieces) != nullptr; }),
          *pieces);
    }
  }
  const auto first =
      std::ranges::mismatch(current, order).in1 - current.begin();
  const auto last =
      current.rend() -
      std::mismatch(current.rbegin(), current.rend(), order.rbegin()).first;
  if (first >= last) {
    return absl::OkStatus();
  }
  return Rearrange(editor, std::span(current).subspan(first, last - first),
                   std::span(order).subspan(first, last - first));
}

absl::Status ApplyReorder(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  std::vector<Loop*> loops;
  for (const Term& name : editor.directive().arguments) {
    HEDDLE_ASSIGN_OR_RETURN(Loop * loop, FindLoop(*stage, NameOf(name)));
    if (std::ranges::count(loops, loop) != 0) {
      return ErrorAt(name.location,
                     "loop " + Quote(name.text) + " is named twice");
    }
    loops.push_back(loop);
  }
  editor.Attempt("reorder the loops of " + Quote(stage->name));
  return Reorder(editor, *stage, loops);
}

//   for a in a0..a1, b in b0..b1   =>   for f in 0..(a1 - a0) * n, n = b1 - b0
//                                       a = a0 + f / n, b = b0 + f % n
absl::Status ApplyFuse(Editor& editor) {
  LoopTree& tree = editor.tree();
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * outer,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(Loop * inner,
                          FindLoop(*stage, NameOf(editor.argument(1))));
  const Term& name = editor.argument(2);
  const std::vector<Loop*> pair = {outer, inner};
  HEDDLE_RETURN_IF_ERROR(CheckNewLoopNames(*stage, {&name, 1}, pair));
  editor.Attempt("fuse loops " + Quote(editor.argument(0).text) + " and " +
                 Quote(editor.argument(1).text) + " of " + Quote(stage->name));
  const std::vector<Loop*> band = Band(outer, inner);
  std::vector<Loop*> order = band;
  if (std::erase_if(order, [](Loop* loop) { return !loop->is_pieces; }) != 2 ||
      band.front() != outer) {
    return editor.Refuse("the second is not directly inside the first",
                         "`reorder` them first");
  }
  order.insert(order.end(), pair.begin(), pair.end());
  HEDDLE_RETURN_IF_ERROR(Rearrange(editor, band, order));
  for (const Stage* held : StagesIn(inner)) {
    if (held->Reduces(outer) != held->Reduces(inner)) {
      return editor.Refuse(
          "only one of them belongs to the reduction in " + Quote(held->name),
          "write the reduction as a `for` loop of `+=`, whose loops are all "
          "alike");
    }
  }
  const LoopBounds rows = BoundsOf(tree, outer);
  const LoopBounds columns = InnerBounds(tree, outer, inner);
  if (!rows.is_bounded() || !columns.is_bounded()) {
    return editor.Refuse("they make no rectangle");
  }

  auto extent_of = [&](const LoopBounds& bounds) {
    return LinearForm::Of(bounds.end - bounds.begin).ToExpr(editor.context());
  };
  const Expr height = extent_of(rows);
  const Expr width = extent_of(columns);
  const Expr divisor =
      width.is_const()
          ? editor.context().Index(std::max<int64_t>(width.int_value(), 1))
          : Max(width, 1);
  Expr count = height * divisor;
  if (!width.is_const() || count.may_wrap() ||
      count.range().max > kMaxFusedExtent) {
    const Expr at_least_zero = Max(height, 0);
    count = Max(Min(at_least_zero * Max(width, 0), kMaxFusedExtent), 0);
  }
  const Expr fused = editor.context().NewVar(name.text, kIndexType,
                                             {0, count.range().max - 1});
  const Fusion fusion = {fused, fused / divisor, fused % divisor, divisor};
  // The min changes nothing, but keeps the range of the quotient small.
  const Expr row =
      width.is_const()
          ? fusion.outer
          : Min(fusion.outer, static_cast<int64_t>(height.range().max));
  const std::vector<Expr> values = {rows.begin + row,
                                    columns.begin + fusion.inner};
  KeepImplications(pair);
  Reindex(pair, values, {&fused, 1}, std::vector{fused, count - fused - 1});

  if (outer->is_plain()) {
    outer->kind = inner->kind;
    outer->axis = inner->axis;
    outer->marked_at = inner->marked_at;
  }
  outer->skewed = false;
  outer->prefetches = inner->prefetches;
  Rename(outer, fused, name.text);
  Permute(pair, {&outer, 1});
  const std::vector<Stage*> stages = StagesIn(outer);
  for (Stage* held : stages) {
    if (!width.is_const()) {
      held->fusions.push_back(fusion);
    }
  }
  HEDDLE_RETURN_IF_ERROR(editor.Validate(stages));
  if (!outer->is_concurrent()) {
    return absl::OkStatus();
  }
  return editor.RefuseIf(
      editor.test().Find(stages, {outer->Depth(), outer->Depth()}));
}

absl::Status ApplySkew(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * by,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(1))));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t factor,
                          editor.Number(2, -kMaxFactor, "a skew factor"));
  editor.Attempt("skew loop " + Quote(editor.argument(1).text) + " of " +
                 Quote(stage->name) + " by " + Quote(editor.argument(0).text));
  if (by == loop) {
    return editor.Refuse("they are one loop");
  }
  // Skewing by an outer loop keeps the order. By an inner one, it does not.
  const bool by_inner = by->Under(loop) != nullptr;
  const std::vector<Loop*> band =
      by_inner ? Band(loop, by) : std::vector<Loop*>();
  if (by_inner) {
    HEDDLE_RETURN_IF_ERROR(Rearrange(editor, band, band));
  }
  HEDDLE_RETURN_IF_ERROR(Displace(
      editor, loop, by->var * (factor * by->direction * loop->direction)));
  loop->skewed = true;
  if (!by_inner) {
    return editor.Validate(StagesIn(loop));
  }
  Permute(band, band);
  const std::vector<Stage*> stages = StagesIn(loop);
  HEDDLE_RETURN_IF_ERROR(editor.Validate(stages));
  return editor.RefuseIf(editor.test().Find(stages, {loop->Depth()}));
}

absl::Status ApplyShift(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t distance,
                          editor.Number(1, -kMaxFactor, "a shift"));
  HEDDLE_RETURN_IF_ERROR(Displace(
      editor, loop, editor.context().Index(distance * loop->direction)));
  return editor.Validate(StagesIn(loop));
}

}  // namespace heddle::sched
