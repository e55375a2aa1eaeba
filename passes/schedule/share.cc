// compute_with and fission: which stages share loops.
//
//   for i { A }; for j { B }   <=>   for i { A; B }

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {
namespace {

std::vector<Stage*> StagesInAll(std::span<Node* const> nodes) {
  std::vector<Stage*> stages;
  for (Node* node : nodes) {
    std::ranges::copy(StagesIn(node), std::back_inserter(stages));
  }
  return stages;
}

// The stages among `candidates` that need a func of `nest`, directly or not.
std::vector<Stage*> Dependents(const LoopTree& tree, const Loop* nest,
                               std::vector<Stage*> candidates) {
  FuncGraph graph(tree);
  absl::flat_hash_set<const Producer*> dependent;
  auto depends = [&](Expr symbol) {
    return dependent.contains(tree.FindProducer(symbol));
  };
  for (const Producer* producer : graph.Upstream(candidates)) {
    if (producer->nest == nest ||
        std::ranges::any_of(graph.Inputs(*producer), depends)) {
      dependent.insert(producer);
    }
  }
  std::erase_if(candidates, [&](Stage* stage) {
    return std::ranges::none_of(SymbolsRead(*stage), depends);
  });
  return candidates;
}

void MoveNest(Loop* from, Loop* to, int position) {
  for (Stage* stage : StagesIn(from)) {
    stage->producer->nest = to;
  }
  for (Node* child : std::exchange(from->children, {})) {
    to->Insert(position++, child);
  }
}

// Moves a nest of funcs among the kernel's statements, ahead of its first use.
// Returns false if it has none.
absl::StatusOr<bool> JoinKernel(Editor& editor, Loop* nest) {
  LoopTree& tree = editor.tree();
  const std::vector<Stage*> statements = StagesIn(tree.root);
  const std::vector<Stage*> users = Dependents(tree, nest, statements);
  if (users.empty()) {
    return false;
  }
  const std::vector<Stage*> stages = StagesIn(nest);
  FuncGraph graph(tree);
  std::vector<Producer*> involved = graph.Upstream(stages);
  double first_use = std::numeric_limits<double>::infinity();
  for (const Stage* user : users) {
    first_use = std::min(first_use, std::ceil(user->order));
  }
  for (Stage* stage : stages) {
    involved.push_back(stage->producer);
    // Between two statements, and still in their own order.
    stage->order = first_use - 0.5 + stage->order * 1e-9;
  }
  for (const Producer* producer : involved) {
    if (producer->derived && !graph.WritableInputs(*producer).empty()) {
      return editor.Refuse(
          Quote(producer->name()) + " stands for reads of " +
              Quote(graph.WritableInputs(*producer)[0].name()) +
              ", which changes, so it has no one place among the statements",
          "use `compute_at`");
    }
  }
  MoveNest(nest, tree.root, users.front()->Under(tree.root)->Position());
  HEDDLE_RETURN_IF_ERROR(
      editor.RefuseIf(editor.test().FindBetween(stages, statements, {})));
  return true;
}

// Brings two stages into one nest. Returns false if one is never computed.
absl::StatusOr<bool> JoinNests(Editor& editor, Stage& a, Stage& b) {
  const LoopTree& tree = editor.tree();
  for (Producer* producer : {a.producer, b.producer}) {
    if (producer == nullptr) {
      continue;
    }
    if (producer->can_fail && !producer->source.updates.empty()) {
      return editor.Refuse(
          Quote(producer->name()) +
          " has updates, and an index that is checked at run time");
    }
    producer->joined_at = editor.directive().location;
  }
  Loop* first = b.Nest();
  Loop* second = a.Nest();
  if (first == second) {
    return true;
  }
  if (first == tree.root || second == tree.root) {
    return JoinKernel(editor, first == tree.root ? second : first);
  }
  if (!Dependents(tree, second, StagesIn(first)).empty()) {
    if (!Dependents(tree, first, StagesIn(second)).empty()) {
      return editor.Refuse("each is computed with a func that needs the other");
    }
    std::swap(first, second);
  } else if (a.producer->id < b.producer->id &&
             Dependents(tree, first, StagesIn(second)).empty()) {
    std::swap(first, second);
  }
  MoveNest(second, first, static_cast<int>(first->children.size()));
  return true;
}

// Makes each loop of `second` one with the loop of `first` at the same depth.
// Returns the loops that are concurrent for some stage that they were not for.
absl::StatusOr<std::vector<Loop*>> Merge(Editor& editor,
                                         std::span<Loop* const> first,
                                         std::span<Loop* const> second) {
  std::vector<Loop*> newly_concurrent;
  second.front()->parent->Remove(second.front());
  for (size_t depth = 0; depth < first.size(); ++depth) {
    Loop* kept = first[depth];
    Loop* gone = second[depth];
    if (kept->is_pieces != gone->is_pieces) {
      return editor.Refuse("only one of them is cut by `split_at` there");
    }
    if (kept->kind != gone->kind || kept->axis != gone->axis) {
      if (!kept->is_plain() && !gone->is_plain()) {
        return editor.Refuse("loops " + Quote(kept->name) + " and " +
                             Quote(gone->name) +
                             " would be one, but are to run in different ways");
      }
      if (kept->is_plain()) {
        kept->kind = gone->kind;
        kept->axis = gone->axis;
        kept->marked_at = gone->marked_at;
      }
      if (kept->is_concurrent()) {
        newly_concurrent.push_back(kept);
      }
    }
    kept->skewed = kept->skewed || gone->skewed;
    std::ranges::copy(gone->prefetches, std::back_inserter(kept->prefetches));
    const ValueRange& a = kept->var.range();
    const ValueRange& b = gone->var.range();
    if (!a.Contains(b)) {
      const Expr var = editor.context().NewVar(
          kept->var.name(), kIndexType,
          {std::min(a.min, b.min), std::max(a.max, b.max)});
      SubstituteIn(kept, {{kept->var, var}});
      kept->var = var;
    }
    SubstituteIn(gone, {{gone->var, kept->var}});
    for (Stage* stage : StagesIn(gone)) {
      std::string name = stage->NameOf(gone);
      std::erase_if(stage->aliases,
                    [&](const auto& alias) { return alias.first == gone; });
      stage->aliases.emplace_back(kept, std::move(name));
    }
    // What stands before the next shared loop stays before it.
    bool before = depth + 1 < first.size();
    for (Node* child : gone->children) {
      if (before && child == second[depth + 1]) {
        before = false;
      } else {
        kept->Insert(before ? first[depth + 1]->Position()
                            : static_cast<int>(kept->children.size()),
                     child);
      }
    }
  }
  return newly_concurrent;
}

}  // namespace

absl::Status ApplyComputeWith(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Stage * other,
                          FindStage(editor.tree(), NameOf(editor.argument(0))));
  editor.MarkRescheduled(*other);
  editor.Attempt("compute " + Quote(stage->name) + " with " +
                 Quote(other->name));
  if (stage == other) {
    return editor.Refuse("they are one stage");
  }
  const Name name = NameOf(editor.argument(1));
  const bool is_own = LookUpLoop(*other, name.text) == nullptr &&
                      LookUpLoop(*stage, name.text) != nullptr;
  HEDDLE_ASSIGN_OR_RETURN(const Loop* named,
                          FindLoop(is_own ? *stage : *other, name));
  const int count = named->Depth() + 1;
  if (const Stage* shallow = is_own ? other : stage; shallow->Depth() < count) {
    return editor.Refuse(absl::StrCat(
        "there are ", count, " loops down to ", Quote(name.text), ", and ",
        Quote(shallow->name), " has only ", shallow->Depth()));
  }
  HEDDLE_ASSIGN_OR_RETURN(const bool joined, JoinNests(editor, *stage, *other));
  std::vector<Loop*> first = other->Loops();
  std::vector<Loop*> second = stage->Loops();
  first.resize(count);
  second.resize(count);
  const int depth = static_cast<int>(std::ranges::mismatch(first, second).in1 -
                                     first.begin());
  if (!joined || depth == count) {
    return absl::OkStatus();
  }
  if (first[depth]->Position() > second[depth]->Position()) {
    first.swap(second);
  }
  Loop* merged = first[depth];
  Loop* parent = merged->parent;
  const std::vector<Node*> between(
      parent->children.begin() + merged->Position() + 1,
      parent->children.begin() + second[depth]->Position());
  std::vector<Stage*> early = StagesIn(merged);
  std::vector<Stage*> late = StagesIn(second[depth]);
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Loop*> newly_concurrent,
                          Merge(editor, std::span(first).subspan(depth),
                                std::span(second).subspan(depth)));
  // A shared loop has the wider range of the two, and what follows from it may
  // now overflow.
  HEDDLE_RETURN_IF_ERROR(editor.Validate(StagesIn(merged)));

  // First try the earlier place, with the lets and temps in between moved up.
  const std::vector<Node*> original = parent->children;
  std::vector<Stage*> moved = late;
  std::vector<Stage*> passed = early;
  for (Node* node : between) {
    if (node->is_loop || node->AsStage()->kind == Stage::Kind::kAssign) {
      std::ranges::copy(StagesIn(node), std::back_inserter(passed));
    } else {
      parent->Remove(node);
      parent->Insert(merged->Position(), node);
      moved.push_back(node->AsStage());
    }
  }

  std::optional<Conflict> conflict =
      editor.test().FindBetween(moved, passed, {depth});
  if (conflict && !between.empty()) {
    parent->children = original;
    parent->Remove(merged);
    parent->Insert(between.back()->Position() + 1, merged);
    std::ranges::copy(StagesInAll(between), std::back_inserter(late));
    if (!editor.test().FindBetween(early, late, {depth})) {
      conflict.reset();
    }
  }
  HEDDLE_RETURN_IF_ERROR(editor.RefuseIf(conflict));
  for (Loop* loop : newly_concurrent) {
    HEDDLE_RETURN_IF_ERROR(editor.RefuseIf(
        editor.test().Find(StagesIn(loop), {loop->Depth(), loop->Depth()})));
  }
  return absl::OkStatus();
}

absl::Status ApplyFission(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * loop,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  editor.Attempt("take " + Quote(stage->name) + " out of loop " +
                 Quote(editor.argument(0).text));
  return Isolate(editor, loop, stage, false);
}

}  // namespace heddle::sched
