// cache_write: a new func takes over a stage's right side.
//
//   c[i] = sum(k: e)   =>   acc[i] = sum(k: e)
//                           c[i] = acc[i]
//
// With an index, it takes over only the reduction that has it.
//
//   c[i] = f(sum(k: e))   =>   c[i] = f(acc[i])

#include <algorithm>
#include <string>
#include <vector>

#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/extract.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {
namespace {

// The first that is inside no other, and whose first index is `name`.
Expr FindReduction(const Stage& stage, const std::string& name) {
  Expr found;
  for (Expr root : stage.RightSide()) {
    Walk(root, [&](Expr e) {
      if (!found && e.op() == Op::kReduce &&
          Reduction::Of(e).ranges[0].index.name() == name) {
        found = e;
      }
      return e.op() != Op::kReduce && e.Has(Expr::kHasReduce);
    });
  }
  return found;
}

absl::Status CacheReduction(Editor& editor, Stage& stage) {
  const std::string& name = editor.argument(0).text;
  const Expr reduce = FindReduction(stage, name);
  if (!reduce) {
    return editor.Refuse(
        "no part of its right side is a reduction over " + Quote(name),
        stage.reducer ? "`cache_write()` takes a whole right side" : "");
  }
  LetInliner inline_lets(editor.tree());
  const Expr value = inline_lets(reduce);
  HEDDLE_RETURN_IF_ERROR(CheckMovable(editor, stage, value));
  HEDDLE_RETURN_IF_ERROR(inline_lets.Check(editor));
  std::vector<Expr> indices;
  for (const Index& index : stage.indices) {
    if (Uses(value, index.var)) {
      indices.push_back(index.var);
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(
      const std::vector<Expr> calls,
      AddResult(editor, NewFunc(editor, indices, {&value, 1}), indices));
  auto replace = [&](Expr& root) {
    root =
        Rewrite(root, [&](Expr e) { return e == reduce ? calls[0] : Expr(); });
  };
  if (stage.reducer) {
    replace(stage.term);
  }
  std::ranges::for_each(stage.values, replace);
  if (stage.producer != nullptr && stage.layer == 0) {
    std::ranges::for_each(stage.producer->source.values, replace);
  }
  DropUnusedLets(editor.tree(), stage);
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyCacheWrite(Editor& editor) {
  LoopTree& tree = editor.tree();
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage,
                          FindStage(tree, editor.directive().stage));
  editor.Attempt("cache the writes of " + Quote(stage->name));
  if (stage->rescheduled_at) {
    return editor.Refuse("its loops have been changed already",
                         "put `cache_write` before the loop directives");
  }
  if (!editor.directive().arguments.empty()) {
    return CacheReduction(editor, *stage);
  }
  if (stage->reducer) {
    HEDDLE_RETURN_IF_ERROR(
        Isolate(editor, stage->FirstReductionLoop(), stage, true));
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
  HEDDLE_ASSIGN_OR_RETURN(
      stage->values,
      AddResult(editor, NewFunc(editor, indices, values), indices));

  std::vector<Loop*> loops = stage->Loops();
  std::erase_if(loops, [&](Loop* loop) { return !stage->Reduces(loop); });
  if (stage->reducer) {
    std::erase_if(stage->indices,
                  [](const Index& index) { return index.reduces; });
    stage->reducer.reset();
    stage->term = stage->winner = stage->result = stage->condition = {};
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

}  // namespace heddle::sched
