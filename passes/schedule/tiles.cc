#include "heddle/passes/schedule/tiles.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "heddle/ir/diagnostic.h"
#include "heddle/ir/layout/expression.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/thread_values.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reindex.h"

namespace heddle::sched {
namespace {

// Whether `loops` are the innermost around `stage`, with nothing else in them.
bool AreInnermost(const Stage& stage, std::span<Loop* const> loops) {
  const Node* inside = &stage;
  for (size_t i = loops.size(); i-- > 0; inside = loops[i]) {
    if (inside->parent != loops[i] || loops[i]->children.size() != 1) {
      return false;
    }
  }
  return true;
}

// A loop that is in no nest yet.
Loop* NewLoop(LoopTree& tree, const Tile& tile, const std::string& name,
              int64_t extent, LoopKind kind, std::vector<Expr>& constraints) {
  Loop* loop = tree.NewLoop();
  Rename(loop, tree.context().NewVar(name, kIndexType, {0, extent - 1}), name);
  loop->kind = kind;
  loop->marked_at = tile.location;
  constraints.insert(constraints.end(), {loop->var, (extent - 1) - loop->var});
  return loop;
}

void DealOut(LoopTree& tree, const Tile& tile) {
  const layout::Layout& layout = tile.thread_values;
  std::vector<Expr> constraints;
  auto add = [&](const std::string& name, int64_t extent, LoopKind kind) {
    return NewLoop(tree, tile, name, extent, kind, constraints);
  };
  Loop* threads = add(tile.atom.empty() ? "thread" : "lane",
                      layout.mode(0).size(), LoopKind::kSerial);
  threads->axis = tile.axis;
  threads->atom = tile.atom;
  Loop* accesses =
      add("value", layout.mode(1).size() / tile.lanes, LoopKind::kUnrolled);
  Loop* lanes = add("element", tile.lanes, LoopKind::kVector);

  const auto dealt = std::span(tile.loops).first(tile.shape.size());
  KeepImplications(dealt);
  Reindex(dealt,
          ElementOf(layout, tile.shape, threads->var,
                    accesses->var * tile.lanes + lanes->var),
          {}, constraints);

  // A copy's threads go outside its repeats, or each would wait for the last.
  Loop* top = tile.loops.front();
  std::vector<Loop*> order = {threads};
  for (auto loop = tile.repeats.rbegin();
       loop != tile.repeats.rend() && tile.atom.empty() &&
       top->parent == *loop && (*loop)->children.size() == 1 &&
       (*loop)->axis == kAllThreads;
       ++loop) {
    top = *loop;
    top->axis.clear();
    order.insert(order.begin() + 1, top);
  }
  order.insert(order.end(), {accesses, lanes});
  order.insert(order.end(), tile.loops.begin() + std::ssize(dealt),
               tile.loops.end());
  Loop* parent = top->parent;
  parent->Insert(top->Position(), threads);
  parent->Remove(top);
  for (size_t i = 0; i < order.size(); ++i) {
    order[i]->children.clear();
    order[i]->Append(i + 1 < order.size() ? static_cast<Node*>(order[i + 1])
                                          : tile.stage);
  }
  // Sums stay in registers only if constants index them.
  for (Loop* loop : tile.repeats) {
    if (!tile.atom.empty() && loop->is_plain() && loop->stages == 0 &&
        loop->var.range().max < kMaxRepeats) {
      loop->kind = LoopKind::kUnrolled;
      loop->marked_at = tile.location;
    }
  }
}

}  // namespace

absl::StatusOr<layout::Value> ReadAtom(const Editor& editor) {
  const Term& term = editor.directive().arguments.back();
  if (term.kind != Term::Kind::kString) {
    return Diagnostic(term.location, "expected a string")
        .Help("`heddle layout --list` has the atoms")
        .status();
  }
  layout::Fault fault;
  absl::StatusOr<layout::Value> value = layout::Evaluate(term.text, &fault);
  if (value.ok()) {
    return value;
  }
  return Diagnostic(term.location, value.status().message())
      .Suggest(term.text.substr(fault.begin, fault.end - fault.begin),
               fault.known_names)
      .status();
}

absl::Status CheckUntouched(const Editor& editor, const Stage& stage,
                            std::span<Loop* const> loops) {
  for (const Stage* other : StagesIn(loops.front())) {
    if (other != &stage) {
      return editor.Refuse(Quote(other->name) + " shares those loops",
                           other->is_passenger()
                               ? "write its value where it is used"
                               : "`fission` gives a stage loops of its own");
    }
  }
  for (const Loop* loop : loops) {
    if (loop->taken_at.source != nullptr || loop->is_pieces ||
        !loop->is_plain()) {
      return editor.Refuse("an earlier directive has said how loop " +
                           Quote(stage.NameOf(loop)) + " runs");
    }
  }
  return absl::OkStatus();
}

absl::Status CutTile(Editor& editor, std::span<Loop* const> loops,
                     std::span<const int64_t> factors,
                     std::span<const int> order, Tile tile) {
  tile.location = editor.directive().location;
  for (size_t i = 0; i < loops.size(); ++i) {
    HEDDLE_ASSIGN_OR_RETURN(
        tile.loops.emplace_back(),
        Split(editor, loops[i], "", loops[i]->name + ".inner", factors[i]));
  }
  for (const int position : order) {
    tile.repeats.push_back(loops[position]);
  }
  std::vector<Loop*> all = tile.repeats;
  all.insert(all.end(), tile.loops.begin(), tile.loops.end());
  HEDDLE_RETURN_IF_ERROR(Reorder(editor, *tile.stage, all));

  // As bound loops, they meet the same tests on every target.
  const size_t first = tile.atom.empty() ? 0 : tile.repeats.size();
  for (size_t i = first; i < tile.repeats.size() + tile.shape.size(); ++i) {
    HEDDLE_RETURN_IF_ERROR(
        Mark(editor, all[i], LoopKind::kSerial,
             all[i] == tile.loops.front() ? tile.axis : kAllThreads));
  }
  for (Loop* loop : tile.loops) {
    loop->taken_at = tile.location;
  }
  editor.tree().tiles.push_back(std::make_shared<Tile>(std::move(tile)));
  return absl::OkStatus();
}

absl::Status CheckTiles(const LoopTree& tree) {
  for (const auto& tile : tree.tiles) {
    if (!AreInnermost(*tile->stage, tile->loops)) {
      return Diagnostic(tile->location,
                        "a later directive breaks up these loops of " +
                            Quote(tile->stage->name))
          .Help("write this one after it")
          .status();
    }
  }
  return absl::OkStatus();
}

void DealOutTiles(LoopTree& tree) {
  for (const auto& tile : tree.tiles) {
    DealOut(tree, *tile);
  }
}

}  // namespace heddle::sched
