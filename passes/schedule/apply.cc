#include "heddle/passes/schedule/apply.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/editor.h"
#include "heddle/passes/schedule/neighbours.h"
#include "heddle/passes/schedule/tiles.h"

namespace heddle::sched {
namespace {

absl::Status Apply(Editor& editor, const Directive& directive) {
  editor.Begin(directive);
  switch (directive.kind) {
    case DirectiveKind::kSplit:
      return ApplySplit(editor);
    case DirectiveKind::kTile:
      return ApplyTile(editor);
    case DirectiveKind::kSplitAt:
      return ApplySplitAt(editor);
    case DirectiveKind::kReorder:
      return ApplyReorder(editor);
    case DirectiveKind::kFuse:
      return ApplyFuse(editor);
    case DirectiveKind::kSkew:
      return ApplySkew(editor);
    case DirectiveKind::kShift:
      return ApplyShift(editor);
    case DirectiveKind::kVectorize:
    case DirectiveKind::kUnroll:
    case DirectiveKind::kParallel:
      return ApplyLoopKind(editor);
    case DirectiveKind::kBind:
      return ApplyBind(editor);
    case DirectiveKind::kGpuTile:
      return ApplyGpuTile(editor);
    case DirectiveKind::kAtomic:
      return ApplyAtomic(editor);
    case DirectiveKind::kPrefetch:
      return ApplyPrefetch(editor);
    case DirectiveKind::kPipeline:
      return ApplyPipeline(editor);
    case DirectiveKind::kComputeWith:
      return ApplyComputeWith(editor);
    case DirectiveKind::kFission:
      return ApplyFission(editor);
    case DirectiveKind::kInline:
    case DirectiveKind::kComputeRoot:
    case DirectiveKind::kComputeAt:
    case DirectiveKind::kStoreRoot:
    case DirectiveKind::kStoreAt:
      return ApplyPlacement(editor);
    case DirectiveKind::kCooperate:
    case DirectiveKind::kFoldStorage:
    case DirectiveKind::kStoreIn:
    case DirectiveKind::kReorderStorage:
    case DirectiveKind::kSplitStorage:
    case DirectiveKind::kAlignStorage:
    case DirectiveKind::kPadStorage:
    case DirectiveKind::kLayout:
    case DirectiveKind::kSwizzle:
      return ApplyStorage(editor);
    case DirectiveKind::kIn:
      return ApplyIn(editor);
    case DirectiveKind::kCloneIn:
      return ApplyCloneIn(editor);
    case DirectiveKind::kCacheWrite:
      return ApplyCacheWrite(editor);
    case DirectiveKind::kRfactor:
      return ApplyRfactor(editor);
    case DirectiveKind::kTensorize:
      return ApplyTensorize(editor);
    case DirectiveKind::kCopyWith:
      return ApplyCopyWith(editor);
    case DirectiveKind::kSpecialize:
    case DirectiveKind::kAuto:
      break;
  }
  return absl::InternalError("a `specialize` or `auto` reached the loop tree");
}

absl::StatusOr<std::unique_ptr<LoopTree>> ApplyUntested(
    std::unique_ptr<LoopTree> tree, std::span<const Directive> directives) {
  tree->tests_dependences = false;
  Editor editor(*tree);
  for (const Directive& directive : directives) {
    HEDDLE_RETURN_IF_ERROR(Apply(editor, directive));
  }
  HEDDLE_RETURN_IF_ERROR(CheckTiles(*tree));
  return tree;
}

// Only a neighbour that has been seen to apply is suggested.
std::string Suggestion(const Subject& subject,
                       std::span<const Directive> before,
                       const Directive& refused) {
  const std::unique_ptr<LoopTree> tree = Replay(subject, before);
  for (const Neighbour& neighbour : NeighboursOf(*tree, refused)) {
    if (TryDirectives(*Replay(subject, before), neighbour.directives)) {
      return "\nhelp: " + neighbour.ToString();
    }
  }
  return "";
}

}  // namespace

bool TryDirectives(LoopTree& tree, std::span<const Directive> directives) {
  Editor editor(tree);
  return std::ranges::all_of(directives, [&](const Directive& directive) {
    return Apply(editor, directive).ok();
  });
}

std::unique_ptr<LoopTree> Replay(const Subject& subject,
                                 std::span<const Directive> accepted) {
  std::unique_ptr<LoopTree> tree = BuildLoopTree(subject);
  CHECK(TryDirectives(*tree, accepted));
  return tree;
}

absl::StatusOr<std::unique_ptr<LoopTree>> ApplyDirectives(
    const Subject& subject, std::span<const Directive> directives) {
  std::unique_ptr<LoopTree> tree = BuildLoopTree(subject);
  Editor editor(*tree);
  for (size_t i = 0; i < directives.size(); ++i) {
    const absl::Status status = Apply(editor, directives[i]);
    if (editor.conflicted() && !subject.tests_dependences) {
      return ApplyUntested(Replay(subject, directives.first(i)),
                           directives.subspan(i));
    }
    if (editor.conflicted()) {
      return absl::InvalidArgumentError(absl::StrCat(
          status.message(),
          Suggestion(subject, directives.first(i), directives[i])));
    }
    HEDDLE_RETURN_IF_ERROR(status);
  }
  HEDDLE_RETURN_IF_ERROR(CheckTiles(*tree));
  tree->tests_dependences = subject.tests_dependences;
  return tree;
}

}  // namespace heddle::sched
