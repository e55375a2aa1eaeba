#include "heddle/passes/lower/grid_loops.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "heddle/ir/syntax.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/reducers.h"
#include "heddle/passes/schedule/tiles.h"

namespace heddle::lower {
namespace {

using sched::Loop;
using sched::Stage;

void Cooperate(const sched::LoopTree& tree, const Location& location,
               Loop* parent) {
  for (sched::Node* child : parent->children) {
    Loop* loop = child->AsLoop();
    if (loop == nullptr) {
      continue;
    }
    const std::vector<Stage*> stages = StagesIn(loop);
    if (loop->is_plain() && !loop->is_pieces &&
        std::ranges::none_of(
            stages, [&](Stage* stage) { return stage->Reduces(loop); })) {
      loop->axis = sched::kAllThreads;
      loop->marked_at = location;
      if (sched::DependenceTest(tree).Find(stages,
                                           {loop->Depth(), loop->Depth()})) {
        loop->axis.clear();
      }
    }
    Cooperate(tree, location, loop);
  }
}

// No one store takes a step of `argmax`, so threads cannot share its loop.
bool FindsWinner(Loop& loop) {
  return std::ranges::any_of(StagesIn(&loop), [&](const Stage* stage) {
    return stage->reducer && !sched::CombinerOf(*stage->reducer) &&
           stage->Reduces(&loop);
  });
}

}  // namespace

void PrepareForGrid(sched::LoopTree& tree) {
  tree.for_grid = true;
  for (const sched::Producer& producer : tree.producers) {
    if (producer.cooperates_at) {
      Cooperate(tree, *producer.cooperates_at, producer.nest);
    }
  }
  sched::DealOutTiles(tree);
  for (Loop& loop : tree.loop_arena) {
    if (!loop.axis.empty() && !FindsWinner(loop)) {
      loop.kind = LoopKind::kParallel;
    }
  }
}

void Mark(const sched::LoopTree& tree, const Loop& loop, For& lowered) {
  lowered.kind = loop.kind;
  if (tree.for_grid && loop.kind == LoopKind::kParallel && !loop.axis.empty()) {
    lowered.axis =
        static_cast<GridAxis>(std::ranges::find(syntax::kGridAxes, loop.axis) -
                              std::begin(syntax::kGridAxes) + 1);
    lowered.location = loop.marked_at;
  }
}

}  // namespace heddle::lower
