// cache_write: a new func takes over a stage's right side.
//
//   c[i] = sum(k: e)   =>   acc[i] = sum(k: e)
//                           c[i] = acc[i]

#include <vector>

#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/extract.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {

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
