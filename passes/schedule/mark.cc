// Directives that say how a loop runs, and leave its order as it is.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::sched {
namespace {

// On the CPU, blocks run in parallel and threads in turn.
absl::Status Bind(Editor& editor, const Stage& stage, const Term& name,
                  const std::string& axis) {
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop, FindLoop(stage, NameOf(name)));
  editor.Attempt("bind loop " + Quote(name.text) + " of " + Quote(stage.name) +
                 " to " + axis);
  return Mark(
      editor, loop,
      axis.starts_with("block") ? LoopKind::kParallel : LoopKind::kSerial,
      axis);
}

}  // namespace

absl::Status Mark(Editor& editor, Loop* loop, LoopKind kind, std::string axis) {
  loop->kind = kind;
  loop->axis = std::move(axis);
  loop->marked_at = editor.directive().location;
  if (!loop->is_concurrent()) {
    return absl::OkStatus();
  }
  return editor.RefuseIf(
      editor.test().Find(StagesIn(loop), {loop->Depth(), loop->Depth()}));
}

absl::Status ApplyLoopKind(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  const std::string& name = editor.argument(0).text;
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  const std::string subject =
      "loop " + Quote(name) + " of " + Quote(stage->name);
  LoopKind kind = LoopKind::kParallel;
  if (editor.directive().kind == DirectiveKind::kParallel) {
    editor.Attempt("run " + subject + " in parallel");
  } else {
    const bool vector = editor.directive().kind == DirectiveKind::kVectorize;
    kind = vector ? LoopKind::kVector : LoopKind::kUnrolled;
    editor.Attempt((vector ? "vectorize " : "unroll ") + subject);
  }
  if (editor.directive().arguments.size() > 1) {
    HEDDLE_ASSIGN_OR_RETURN(const int64_t factor,
                            editor.Number(1, 1, "a split factor"));
    HEDDLE_ASSIGN_OR_RETURN(Loop * inner,
                            Split(editor, loop, "", name + ".inner", factor));
    loop = kind == LoopKind::kParallel ? loop : inner;
  }
  return Mark(editor, loop, kind, "");
}

absl::Status ApplyBind(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  return Bind(editor, *stage, editor.argument(0), editor.argument(1).text);
}

absl::Status ApplyGpuTile(Editor& editor) {
  const bool flat = editor.directive().arguments.size() == 4;
  HEDDLE_RETURN_IF_ERROR(flat ? ApplySplit(editor) : ApplyTile(editor));
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  int argument = flat ? 1 : 2;
  for (const char* level : {"block.", "thread."}) {
    for (const char* axis = flat ? "x" : "yx"; *axis != '\0'; ++axis) {
      HEDDLE_RETURN_IF_ERROR(Bind(editor, *stage, editor.argument(argument++),
                                  std::string(level) + *axis));
    }
  }
  return absl::OkStatus();
}

absl::Status ApplyAtomic(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  editor.Attempt("make " + Quote(stage->name) + " atomic");
  auto can_be_atomic = [](std::optional<Op> op) {
    return op && op != Op::kMul && op != Op::kDiv;
  };
  const std::optional<Op> reduces =
      stage->reducer ? CombinerOf(*stage->reducer) : std::nullopt;
  if (!can_be_atomic(stage->combine) && !can_be_atomic(reduces)) {
    return editor.Refuse(
        "it is no `+=`, `-=`, `min=` or `max=`, nor a reduction by one of "
        "those");
  }
  stage->atomic = true;
  return absl::OkStatus();
}

absl::Status ApplyPrefetch(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(const Stage* stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(
      const Expr symbol, FindSymbol(editor.tree(), NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(1))));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t distance,
                          editor.Number(2, 0, "a prefetch distance"));
  loop->prefetches.push_back({symbol, distance});
  return absl::OkStatus();
}

// Overlap never changes the answer: lowering overlaps only what it safely can.
absl::Status ApplyPipeline(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(loop->stages,
                          editor.Number(1, 1, "a pipeline's depth"));
  editor.Attempt("pipeline loop " + Quote(editor.argument(0).text) + " of " +
                 Quote(stage->name));
  if (loop->is_concurrent()) {
    return editor.Refuse("its iterations do not run in turn");
  }
  loop->pipelined_at = editor.directive().location;
  return absl::OkStatus();
}

}  // namespace heddle::sched
