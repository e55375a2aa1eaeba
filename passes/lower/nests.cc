#include "heddle/passes/lower/nests.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/lower/code_size.h"
#include "heddle/passes/lower/grid_loops.h"
#include "heddle/passes/lower/prefetch.h"
#include "heddle/passes/lower/products.h"
#include "heddle/passes/lower/stages.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::lower {
namespace {

using sched::Loop;
using sched::Node;
using sched::Stage;

class NestLowering {
 public:
  NestLowering(Regions& regions, const sched::Placement& placement,
               std::span<const Expr> dead_fills)
      : regions_(regions),
        scopes_(regions.scopes()),
        tree_(scopes_.tree()),
        context_(tree_.context()),
        dead_fills_(dead_fills.begin(), dead_fills.end()),
        stages_(regions, arrays_) {
    for (auto stored = placement.funcs.rbegin();
         stored != placement.funcs.rend(); ++stored) {
      const Region& region = regions.Of(*stored->producer);
      events_[stored->first].stored.push_back(&region);
      events_[stored->computed].computed.push_back(&region);
      events_[stored->last].freed.push_back(&region);
    }
    for (const Array& array : tree_.kernel->arrays) {
      arrays_[array.symbol] = ShapeBox(array);
    }
  }

  absl::StatusOr<Block> Run() {
    Block body;
    for (const Array& array : tree_.kernel->arrays) {
      if (array.role == Array::Role::kOutput) {
        AddFill(array, body);
      }
    }
    HEDDLE_RETURN_IF_ERROR(
        AddChildren(tree_.root, &scopes_.OpenedBy(tree_.root), body));
    return body;
  }

 private:
  struct Events {
    std::vector<const Region*> stored;
    std::vector<const Region*> computed;
    std::vector<const Region*> freed;
  };

  struct Guard {
    Expr condition;
    bool selects_terms;  // It may not skip the start and finish of a reduction.
  };

  void AddFill(const Array& array, Block& out) {
    if (!dead_fills_.contains(array.symbol)) {
      Append(Fill(tree_, array.symbol, arrays_.at(array.symbol),
                  context_.Number(array.element, 0)),
             out);
    }
  }

  absl::Status AddTemp(Stage& declaration, Block& out) {
    const sched::ArrayInfo& info = *tree_.FindArray(declaration.symbol);
    Scope& scope = scopes_.At(&declaration);
    Box& box = arrays_.at(declaration.symbol);
    if (!info.expanded_over.empty()) {
      std::vector<Stage*> users = StagesIn(declaration.parent);
      std::erase_if(users, [&](Stage* user) {
        // A declaration touches nothing, and its indices' lets may have gone.
        return user->kind == Stage::Kind::kDeclare ||
               !scope.Encloses(scopes_.At(user));
      });
      Box leading = regions_
                        .Needed(users, scope,
                                {.symbols = {&declaration.symbol, 1},
                                 .with_target = true})
                        .value_or(Box(info.expanded_over.size(),
                                      {context_.Index(0), context_.Index(-1)}));
      leading.resize(info.expanded_over.size());
      if (!std::ranges::all_of(leading, IsUsable)) {
        return ErrorAt(info.expanded_at,
                       "cannot move " + sched::Quote(declaration.name) +
                           " out of the loop that declares it: the loop's "
                           "range has no bound there");
      }
      box.insert(box.begin(), leading.begin(), leading.end());
    }
    out.emplace_back(regions_.allocator().Make(
        declaration.symbol, info.array->element, {.box = box}, scope));
    AddFill(*info.array, out);
    return absl::OkStatus();
  }

  const std::vector<Guard>& GuardsOf(const Stage& stage) {
    const auto [entry, is_new] = guards_.try_emplace(&stage);
    std::vector<Guard>& guards = entry->second;
    if (!is_new) {
      return guards;
    }
    auto add = [&](Expr condition, bool selects_terms) {
      guards.push_back({scopes_.Real(condition), selects_terms});
    };
    if (stage.is_passenger()) {
      // Only a reduction is worth skipping.
      if (stage.kind == Stage::Kind::kLet &&
          stage.values[0].Has(Expr::kHasReduce)) {
        std::ranges::for_each(stage.points.bounds,
                              [&](Expr e) { add(Le(0, e), false); });
        std::ranges::for_each(stage.points.guards,
                              [&](Expr e) { add(stage.InLoops(e), false); });
      }
      return guards;
    }
    const sched::StageScan& scans = scopes_.ScanOf(stage);
    for (Loop* loop : stage.Loops()) {
      if (!scopes_.LoopOf(loop).uniform) {
        const bool inner = std::ranges::count(scans.terms.loops, loop) != 0;
        add(Le(scans.Of(loop).begin, loop->var), inner);
        add(Lt(loop->var, scans.Of(loop).end), inner);
      }
    }
    std::ranges::for_each(scans.points.guards, [&](Expr e) { add(e, false); });
    std::ranges::for_each(scans.terms.guards, [&](Expr e) { add(e, true); });
    return guards;
  }

  // The guards, not tested yet, that all the work in `node` has and that can be
  // tested ahead of it.
  std::vector<Expr> CommonGuards(Node* node) {
    std::vector<Stage*> stages = StagesIn(node);
    if (node->is_loop) {
      std::erase_if(stages,
                    [](const Stage* stage) { return stage->is_passenger(); });
    }
    std::vector<Expr> common;
    for (Stage* stage : stages) {
      const Loop* first = stage->FirstReductionLoop();
      const bool in_reduction =
          first != nullptr && node->Under(first) != nullptr;
      std::vector<Expr> own;
      for (const auto& [condition, selects_terms] : GuardsOf(*stage)) {
        if ((in_reduction || !selects_terms) && !tested_.contains(condition) &&
            std::ranges::count(own, condition) == 0 &&
            (stage == stages.front()
                 ? !node->is_loop ||
                       scopes_.IsFixed(condition, scopes_.At(node))
                 : std::ranges::count(common, condition) != 0)) {
          own.push_back(condition);
        }
      }
      common = std::move(own);
      if (common.empty()) {
        break;
      }
    }
    return common;
  }

  void AddStages(const Loop& loop, For& lowered) const {
    if (!tree_.for_grid || loop.stages < 2 || loop.kind != LoopKind::kSerial) {
      return;
    }
    lowered.stages = loop.stages;
    lowered.location = loop.pipelined_at;
    for (const sched::Producer& producer : tree_.producers) {
      if (producer.bulk_at && producer.nest->parent == &loop) {
        lowered.atom = layout::kBulkCopy;
        lowered.location = *producer.bulk_at;
      }
    }
  }

  absl::Status AddLoop(Loop* loop, Block& out) {
    std::vector<Stage*> reductions = StagesIn(loop);
    std::erase_if(reductions, [&](const Stage* stage) {
      return stage->FirstReductionLoop() != loop;
    });
    for (const Stage* stage : reductions) {
      stages_.Start(*stage, out);
    }
    const RealLoop& real = scopes_.LoopOf(loop);
    For lowered = {real.var, real.begin, real.end};
    Mark(tree_, *loop, lowered);
    for (const sched::PrefetchHint& hint : loop->prefetches) {
      Append(LowerPrefetch(regions_, loop, hint), lowered.body);
    }
    HEDDLE_RETURN_IF_ERROR(
        AddChildren(loop, &scopes_.OpenedBy(loop), lowered.body));
    if (loop->kind == LoopKind::kVector || loop->kind == LoopKind::kUnrolled) {
      HEDDLE_RETURN_IF_ERROR(code_size_.BoundCopies(
          *loop, lowered,
          scopes_.UpperBound(real.end - real.begin, scopes_.At(loop))));
    }
    if (loop->is_pieces) {
      for (int64_t piece : {0, 1}) {
        const Expr value = context_.Index(piece);
        const Expr from = Le(real.begin, value);
        If branch = {And(from, Lt(value, real.end)), {Let{real.var, value}}};
        Append(lowered.body, branch.then_body);
        out.emplace_back(std::move(branch));
      }
    } else if (!loop->atom.empty()) {
      out.emplace_back(AsProduct(*loop, std::move(lowered)));
    } else {
      AddStages(*loop, lowered);
      out.emplace_back(std::move(lowered));
    }
    for (const Stage* stage : reductions) {
      stages_.Finish(*stage, out);
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(Node* node, Block& out) {
    Stage* stage = node->AsStage();
    if (stage != nullptr && stage->kind == Stage::Kind::kDeclare) {
      return AddTemp(*stage, out);
    }
    if (node->is_loop && node->AsLoop()->is_root()) {
      return AddChildren(node->AsLoop(), nullptr, out);
    }
    const std::vector<Expr> guards = CommonGuards(node);
    Expr all = context_.Bool(true);
    for (Expr guard : guards) {
      all = And(all, guard);
    }
    if (stage != nullptr && stage->kind == Stage::Kind::kLet) {
      stages_.Bind(*stage, guards.empty() ? Expr() : all, out);
      return absl::OkStatus();
    }
    If branch = {all};
    tested_.insert(guards.begin(), guards.end());
    if (stage != nullptr) {
      stages_.Assign(*stage, branch.then_body);
    } else {
      HEDDLE_RETURN_IF_ERROR(AddLoop(node->AsLoop(), branch.then_body));
    }
    for (Expr guard : guards) {
      tested_.erase(guard);
    }
    out.emplace_back(std::move(branch));
    return absl::OkStatus();
  }

  // `scope` is the one that `loop` opens, if any.
  absl::Status AddChildren(Loop* loop, Scope* scope, Block& out) {
    // A scope's symbols are not all known until what is in it has been lowered.
    std::vector<std::pair<Scope*, Block>> parts;
    parts.emplace_back(scope,
                       scope != nullptr ? std::exchange(out, {}) : Block());
    for (Node* child : loop->children) {
      Block& block = parts.back().second;
      const auto found = events_.find(child);
      const Events events = found == events_.end() ? Events() : found->second;
      for (const Region* region : events.stored) {
        Append(region->on_store, block);
      }
      for (const Region* region : events.computed) {
        Append(region->on_compute, block);
      }
      HEDDLE_RETURN_IF_ERROR(AddNode(child, block));
      for (const Region* region : events.freed) {
        for (const Stmt& stmt : region->on_store) {
          if (const auto* allocate = std::get_if<Allocate>(&stmt);
              allocate != nullptr && allocate->memory == Memory::kHeap &&
              child != loop->children.back()) {
            block.emplace_back(Free{allocate->buffer.symbol});
          }
        }
      }
      if (!child->is_loop && child->AsStage()->kind == Stage::Kind::kLet) {
        parts.emplace_back(&scopes_.OpenedBy(child), Block());
      }
    }
    for (auto& [opened, block] : parts) {
      if (opened != nullptr) {
        Append(opened->symbols, out);
      }
      Append(std::move(block), out);
    }
    return absl::OkStatus();
  }

  Regions& regions_;
  CodeSize code_size_;
  Scopes& scopes_;
  const sched::LoopTree& tree_;
  Context& context_;
  absl::flat_hash_set<Expr> dead_fills_;
  ArrayBoxes arrays_;
  StageLowering stages_;
  absl::flat_hash_map<const Node*, Events> events_;
  absl::flat_hash_map<const Stage*, std::vector<Guard>> guards_;
  absl::flat_hash_set<Expr> tested_;
};

}  // namespace

absl::StatusOr<Block> LowerNests(Regions& regions,
                                 const sched::Placement& placement,
                                 std::span<const Expr> dead_fills) {
  return NestLowering(regions, placement, dead_fills).Run();
}

}  // namespace heddle::lower
