#include "heddle/passes/schedule/read_masks.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/placement.h"
#include "heddle/passes/schedule/read_set.h"

namespace heddle::sched {
namespace {

// A loop whose threads write some array or func.
struct Contest {
  const Loop* loop;
  std::vector<Stage*> writers;
};

// The loops round `node`, across nests, innermost first.
std::vector<const Loop*> LoopsAround(const Node* node) {
  std::vector<const Loop*> loops;
  for (const Loop* loop = node->parent; loop != nullptr; loop = loop->parent) {
    if (!loop->is_root()) {
      loops.push_back(loop);
    }
  }
  return loops;
}

class Masker {
 public:
  Masker(const LoopTree& tree, std::span<const StoredFunc> funcs)
      : tree_(tree), test_(tree), stages_(StagesIn(tree.root)) {
    for (const StoredFunc& stored : funcs) {
      stored_[stored.producer] = &stored;
      if (stored.producer->nest != tree.root) {
        std::ranges::copy(stored.producer->Stages(),
                          std::back_inserter(stages_));
      }
    }
    for (Stage* stage : stages_) {
      for (Expr target : stage->targets) {
        writers_[AccessSymbol(target)].push_back(stage);
      }
    }
  }

  ReadMasks Run() {
    ReadMasks masks;
    for (Stage* stage : stages_) {
      for (Expr symbol : std::vector(SymbolsRead(*stage))) {
        const std::vector<Contest> contests = ContestsAround(stage, symbol);
        if (contests.empty()) {
          continue;
        }
        ReadMask mask = contests[0].loop->Nest() == stage->Nest()
                            ? MaskEagerReads(*stage, symbol, contests)
                            : MaskBox(*stage, symbol, contests);
        if (mask.condition) {
          masks[{stage, symbol}] = std::move(mask);
        }
      }
    }
    return masks;
  }

 private:
  // Innermost first. A vector's lanes run in step, and so cannot race.
  std::vector<Contest> ContestsAround(const Stage* reader, Expr symbol) {
    const ArrayInfo* info = tree_.FindArray(symbol);
    const Producer* producer = tree_.FindProducer(symbol);
    std::vector<Contest> contests;
    for (const Loop* loop : LoopsAround(reader)) {
      // From here out, each iteration has a temp or a func of its own.
      if (info != nullptr ? info->declaration != nullptr &&
                                info->declaration->Under(loop) != nullptr
                          : loop->Nest() != producer->nest) {
        break;
      }
      if (loop->kind != LoopKind::kParallel && loop->axis.empty()) {
        continue;
      }
      Contest contest = {loop};
      for (Stage* writer : writers_[symbol]) {
        // A reduction writes once its own loops are over.
        Node* at = writer->reducer ? writer->FirstReductionLoop()
                                   : static_cast<Node*>(writer);
        if (at->Under(loop) != nullptr) {
          contest.writers.push_back(writer);
        }
      }
      if (!contest.writers.empty()) {
        contests.push_back(std::move(contest));
      }
    }
    return contests;
  }

  std::vector<Access> Find(Stage& stage, Expr symbol, bool writes,
                           const Producer* via = nullptr) const {
    std::vector<Access> found =
        AccessFinder(
            tree_, [&](Expr other) { return other == symbol; }, via)
            .Of(stage);
    std::erase_if(
        found, [&](const Access& access) { return access.writes != writes; });
    return found;
  }

  // Whether one of `reads` may meet another thread's write.
  bool MayRace(std::span<const Access> reads,
               std::span<const Contest> contests) {
    for (const auto& [loop, writers] : contests) {
      for (Stage* writer : writers) {
        if (test_.FindBetween(reads, Find(*writer, reads[0].symbol, true),
                              {loop->Depth(), loop->Depth()})) {
          return true;
        }
      }
    }
    return false;
  }

  // Widens `mask` to hold `reads`, which are one stage's. Returns whether the
  // part that was added is free of races.
  bool Cover(std::span<const Access> reads, const Viewpoint& viewpoint,
             std::span<const Contest> contests, ReadMask& mask) {
    if (reads.empty()) {
      return true;
    }
    Context& context = tree_.context();
    while (mask.element.size() < reads[0].indices.size()) {
      mask.element.push_back(
          context.NewVar("element", kIndexType, {-kLoopLimit, kLoopLimit}));
    }
    const ReadSet set = DescribeReads(tree_, reads, viewpoint, mask.element);
    mask.condition =
        mask.condition ? Or(mask.condition, set.condition) : set.condition;
    Access all = reads[0];
    all.indices = mask.element;
    all.condition = set.condition;
    return set.is_tight || !MayRace({&all, 1}, contests);
  }

  // For a stage that is in the same nest as the writers.
  ReadMask MaskEagerReads(Stage& stage, Expr symbol,
                          std::span<const Contest> contests) {
    const std::vector<Access> reads = Find(stage, symbol, false);
    Stage anywhere = stage;
    anywhere.points = {};
    std::vector<Access> eager;
    for (Access read : reads) {
      if (stage.is_passenger() || !read.condition.Is(1)) {
        read.condition = tree_.context().Bool(true);
        read.stage = stage.is_passenger() ? &anywhere : &stage;
        eager.push_back(std::move(read));
      }
    }
    if (eager.empty() || !MayRace(eager, contests)) {
      return {};
    }
    // One mask serves a reduction's steps, and its finish.
    Viewpoint viewpoint = {LoopsAround(&stage), contests[0].loop};
    std::erase_if(viewpoint.loops,
                  [&](const Loop* loop) { return stage.Reduces(loop); });
    ReadMask mask;
    return Cover(reads, viewpoint, contests, mask) ? mask : ReadMask();
  }

  // For a stage of a func that is computed within the statements' loops.
  ReadMask MaskBox(const Stage& stage, Expr array,
                   std::span<const Contest> contests) {
    const Producer& producer = *stage.producer;
    const auto [entry, is_new] = by_func_.try_emplace({&producer, array});
    ReadMask& mask = entry->second;
    if (!is_new) {
      return mask;
    }
    Viewpoint viewpoint = {LoopsAround(&stage), contests[0].loop};
    std::vector<const StoredFunc*> way = {stored_.at(&producer)};
    std::vector<Stage*> statements;
    absl::flat_hash_set<const void*> seen;
    for (size_t i = 0; i < way.size(); ++i) {
      // What slides is computed in one pass for the passes that follow too.
      if (way[i]->may_slide) {
        std::erase_if(viewpoint.loops, [&](const Loop* loop) {
          return way[i]->first->Under(loop) == nullptr;
        });
      }
      for (Stage* user : way[i]->users) {
        if (user->Nest() != tree_.root) {
          if (seen.insert(user->producer).second) {
            way.push_back(stored_.at(user->producer));
          }
        } else if (seen.insert(user).second) {
          statements.push_back(user);
        }
      }
    }
    for (Stage* statement : statements) {
      if (!Cover(Find(*statement, array, false, &producer), viewpoint, contests,
                 mask)) {
        return mask = {};
      }
    }
    return mask;
  }

  const LoopTree& tree_;
  DependenceTest test_;
  std::vector<Stage*> stages_;
  absl::flat_hash_map<const Producer*, const StoredFunc*> stored_;
  ExprMap<std::vector<Stage*>> writers_;
  absl::flat_hash_map<std::pair<const Producer*, Expr>, ReadMask> by_func_;
};

}  // namespace

ReadMasks FindReadMasks(const LoopTree& tree,
                        std::span<const StoredFunc> funcs) {
  return Masker(tree, funcs).Run();
}

}  // namespace heddle::sched
