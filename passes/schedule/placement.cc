#include "heddle/passes/schedule/placement.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/inliner.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

// The outermost node at which `stage` reads `producer`: the finish of a
// reduction stands beside the reduction's loops.
Node* PointOfUse(const LoopTree& tree, Stage* stage, const Producer& producer) {
  if (!stage->reducer) {
    return stage;
  }
  const bool in_finish = std::ranges::any_of(
      FreeVars(stage->targets[0]),
      [&](Expr var) { return tree.FindProducer(var) == &producer; });
  return in_finish ? stage->FirstReductionLoop() : static_cast<Node*>(stage);
}

// Removes the stages that `unwanted` picks, and loops that only passengers are
// left in. Returns whether any work is left.
bool Prune(Loop* loop, absl::FunctionRef<bool(const Stage&)> unwanted) {
  bool works = false;
  std::erase_if(loop->children, [&](Node* child) {
    const bool keep = child->is_loop ? Prune(child->AsLoop(), unwanted)
                                     : !unwanted(*child->AsStage());
    works = works ||
            (keep && (child->is_loop || !child->AsStage()->is_passenger()));
    return !keep;
  });
  return works;
}

absl::Status CheckAxes(const Loop* loop, std::vector<const Loop*>& bound) {
  if (!loop->axis.empty() && loop->axis != kAllThreads) {
    const auto outer = std::ranges::find(bound, loop->axis, &Loop::axis);
    if (outer != bound.end()) {
      return Diagnostic(loop->marked_at,
                        "cannot bind loop " + Quote(loop->name) + " to " +
                            loop->axis + ": it is inside loop " +
                            Quote((*outer)->name) + ", which has that axis")
          .Note((*outer)->marked_at, Quote((*outer)->name) + " is bound here")
          .status();
    }
    bound.push_back(loop);
  }
  for (const Node* child : loop->children) {
    if (child->is_loop) {
      HEDDLE_RETURN_IF_ERROR(CheckAxes(child->AsLoop(), bound));
    }
  }
  std::erase(bound, loop);
  return absl::OkStatus();
}

class Placer {
 public:
  Placer(LoopTree& tree, const PlacementOptions& options)
      : tree_(tree), options_(options), graph_(tree), test_(tree) {}

  absl::StatusOr<Placement> Run() {
    HEDDLE_RETURN_IF_ERROR(Inline());
    FindUsers();
    for (const Producer* producer : live_) {
      HEDDLE_RETURN_IF_ERROR(Hang(producer->nest));
    }
    Placement placement;
    for (Producer* producer : live_) {
      HEDDLE_ASSIGN_OR_RETURN(placement.funcs.emplace_back(), Store(*producer));
      placement.reads_unfinished =
          placement.reads_unfinished ||
          std::ranges::any_of(users_[producer], [&](Stage* user) {
            return user->Nest() == producer->nest;
          });
    }
    std::vector<const Loop*> bound;
    HEDDLE_RETURN_IF_ERROR(CheckAxes(tree_.root, bound));
    placement.read_masks = FindReadMasks(tree_, placement.funcs);
    return placement;
  }

 private:
  bool IsInlined(const Producer& producer) const {
    if (producer.inlined_at || producer.NeedsStorage()) {
      return producer.IsInlined();
    }
    return options_.unbounded.contains(producer.id) ||
           (!options_.stores_all && producer.IsInlined());
  }

  absl::Status Inline() {
    for (const Producer& producer : tree_.producers) {
      if (producer.inlined_at && producer.scheduled_at) {
        return Diagnostic(*producer.inlined_at,
                          "cannot inline " + Quote(producer.name()) +
                              ": it has loop or storage directives")
            .Note(*producer.scheduled_at, "this one needs it stored")
            .status();
      }
    }
    std::vector<Stage*> stages = Statements(tree_);
    for (const Producer* producer : FuncGraph(tree_).Upstream(stages)) {
      if (!IsInlined(*producer)) {
        std::ranges::copy(producer->Stages(), std::back_inserter(stages));
      }
    }
    return InlineFuncs(
        tree_, stages,
        [&](const Producer& producer) { return IsInlined(producer); },
        options_.location);
  }

  void FindUsers() {
    std::vector<Stage*> stages = Statements(tree_);
    live_ = graph_.Upstream(stages);
    std::ranges::reverse(live_);
    absl::flat_hash_set<Loop*> nests;
    for (Producer* producer : live_) {
      users_[producer];
      members_[producer->nest].push_back(producer);
      std::ranges::copy(producer->Stages(), std::back_inserter(stages));
    }
    for (Stage* stage : stages) {
      for (Expr symbol : SymbolsRead(*stage)) {
        const Producer* producer = tree_.FindProducer(symbol);
        if (producer != nullptr && producer != stage->producer &&
            (users_[producer].empty() || users_[producer].back() != stage)) {
          users_[producer].push_back(stage);
        }
      }
    }
    // A func that nothing reads any more may still share loops with others.
    auto is_dead = [&](const Stage& stage) {
      return stage.producer != nullptr && !users_.contains(stage.producer);
    };
    Prune(tree_.root, is_dead);
    for (const Producer* producer : live_) {
      if (producer->nest != tree_.root && nests.insert(producer->nest).second) {
        Prune(producer->nest, is_dead);
      }
    }
  }

  absl::StatusOr<Loop*> Resolve(const Place& place, const Producer& producer) {
    if (!place.stage_and_loop) {
      return tree_.root;
    }
    HEDDLE_ASSIGN_OR_RETURN(const Stage* stage,
                            FindStage(tree_, place.stage_and_loop->first));
    if (stage->producer != nullptr && !users_.contains(stage->producer)) {
      const bool inlined = IsInlined(*stage->producer);
      Diagnostic diagnostic(
          place.location,
          "cannot place " + Quote(producer.name()) + " in " +
              Quote(stage->name) +
              (inlined ? ", which is inlined and so has no loops"
                       : ", which nothing reads"));
      if (inlined) {
        diagnostic.Help("place " + Quote(stage->producer->name()) + " too");
      }
      return diagnostic.status();
    }
    return FindLoop(*stage, place.stage_and_loop->second);
  }

  // The directive that is to blame for where a func is computed.
  Location Blame(const Producer& producer) const {
    if (producer.compute) {
      return producer.compute->location;
    }
    return producer.scheduled_at.value_or(
        producer.derived ? producer.source.location : options_.location);
  }

  // The one loop that all the funcs of a nest are computed in.
  absl::StatusOr<Loop*> HostOf(Loop* nest, const Producer*& placed) {
    Loop* host = nest == tree_.root ? tree_.root : nullptr;
    for (const Producer* member : members_[nest]) {
      if (!member->compute) {
        continue;
      }
      HEDDLE_ASSIGN_OR_RETURN(Loop * own, Resolve(*member->compute, *member));
      if (host != nullptr && own != host) {
        return Diagnostic(
                   member->compute->location,
                   Quote(member->name()) +
                       " shares loops with a stage that is computed elsewhere")
            .Note(member->joined_at, "they are joined here")
            .status();
      }
      host = own;
      placed = member;
    }
    return host != nullptr ? host : tree_.root;
  }

  // Hangs a nest, after those of the funcs that read it.
  absl::Status Hang(Loop* nest) {
    const Producer* placed = members_[nest].front();
    if (nest->parent != nullptr || nest == tree_.root) {
      return nest == tree_.root ? HostOf(nest, placed).status()
                                : absl::OkStatus();
    }
    if (!hanging_.insert(nest).second) {
      return ErrorAt(
          cycle_at_,
          "funcs that share loops cannot have a stored func between them");
    }
    for (const Producer* member : members_[nest]) {
      cycle_at_ = member->joined_at.source ? member->joined_at : cycle_at_;
      for (const Stage* user : users_[member]) {
        if (user->Nest() != nest && user->Nest() != tree_.root) {
          HEDDLE_RETURN_IF_ERROR(Hang(user->Nest()));
        }
      }
    }
    HEDDLE_ASSIGN_OR_RETURN(Loop * host, HostOf(nest, placed));
    int position = static_cast<int>(host->children.size());
    for (const Producer* member : members_[nest]) {
      for (Stage* user : users_[member]) {
        if (user->Nest() == nest) {
          continue;
        }
        const Node* child = PointOfUse(tree_, user, *member)->Under(host);
        if (child == nullptr) {
          return Diagnostic(Blame(*placed),
                            "cannot compute " + Quote(member->name()) +
                                " in loop " + Quote(host->name) +
                                ": it does not enclose every use")
              .Note(user->location,
                    Quote(user->name) + " reads it outside that loop")
              .Help(
                  "place it further out, or give that consumer its own copy "
                  "with `" +
                  member->name() + ".clone_in(...)`")
              .status();
        }
        position = std::min(position, child->Position());
      }
    }
    host->Insert(position, nest);
    return absl::OkStatus();
  }

  // The statements from `first` to `last` that write what `producer` needs.
  std::vector<Stage*> WritersBetween(const Producer& producer,
                                     const Node* first, const Node* last) {
    std::vector<Stage*> writers;
    for (Expr array : graph_.WritableInputs(producer)) {
      for (Stage* writer : tree_.FindArray(array)->writers) {
        const Node* child = writer->Under(first->parent);
        if (child != nullptr && first->Position() <= child->Position() &&
            child->Position() <= last->Position()) {
          writers.push_back(writer);
        }
      }
    }
    return writers;
  }

  // The statements that need `producer`, directly or not.
  void FindStatements(const Producer& producer,
                      absl::flat_hash_set<const Producer*>& seen,
                      std::vector<Stage*>& statements) {
    for (Stage* user : users_[&producer]) {
      if (user->producer == nullptr || user->Nest() == tree_.root) {
        statements.push_back(user);
      } else if (seen.insert(user->producer).second) {
        FindStatements(*user->producer, seen, statements);
      }
    }
  }

  // A func is computed ahead of its uses, so what it reads must be ready by
  // then.
  absl::Status CheckFresh(const Producer& producer, Node* computed) {
    const Loop* host = computed->parent;
    if (producer.nest == tree_.root || computed->Nest() != tree_.root) {
      // The dependence test, or an outer func, covers it.
      return absl::OkStatus();
    }
    const std::string refusal =
        "cannot compute " + Quote(producer.name()) +
        (host->is_root() ? " at root" : " in loop " + Quote(host->name));
    for (Expr array : graph_.WritableInputs(producer)) {
      Stage* declaration = tree_.FindArray(array)->declaration;
      if (declaration == nullptr) {
        continue;
      }
      const Node* child = computed->Under(declaration->parent);
      if (child == nullptr || child->Position() < declaration->Position()) {
        return Diagnostic(Blame(producer), refusal + ": it reads " +
                                               Quote(array.name()) +
                                               ", which does not exist yet")
            .Note(declaration->location, "it is declared here")
            .status();
      }
    }
    const std::vector<Stage*> writers =
        WritersBetween(producer, computed, host->children.back());
    if (writers.empty()) {
      return absl::OkStatus();
    }
    absl::flat_hash_set<const Producer*> seen;
    std::vector<Stage*> statements;
    FindStatements(producer, seen, statements);
    if (const auto conflict =
            test_.FindStaleRead(producer, host, statements, writers)) {
      return Diagnostic(Blame(producer),
                        refusal + ": what it reads is not written yet")
          .Note(conflict->location, conflict->description)
          .Help("compute it in a loop further in")
          .status();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<StoredFunc> Store(Producer& producer) {
    StoredFunc stored = {.producer = &producer,
                         .users = users_[&producer],
                         .optional = !producer.NeedsStorage()};
    const std::vector<Stage*> stages = producer.Stages();
    const bool among_statements = producer.nest == tree_.root;
    stored.computed =
        among_statements ? stages.front()->Under(tree_.root) : producer.nest;
    Loop* host = stored.computed->parent;
    for (Stage* user : stored.users) {
      if (among_statements && user->Nest() != tree_.root &&
          user->Under(host)->Position() <=
              stages.back()->Under(host)->Position()) {
        return ErrorAt(producer.joined_at,
                       Quote(user->name) + " is stored, and needs " +
                           Quote(producer.name()) +
                           " before the loops that it shares are done");
      }
    }
    HEDDLE_RETURN_IF_ERROR(CheckFresh(producer, stored.computed));

    Loop* keeper = host;
    if (producer.store) {
      HEDDLE_ASSIGN_OR_RETURN(const Loop* wanted,
                              Resolve(*producer.store, producer));
      if (stored.computed->Under(wanted) == nullptr) {
        return Diagnostic(producer.store->location,
                          "cannot store " + Quote(producer.name()) +
                              " in loop " + Quote(wanted->name) +
                              ": it is computed outside that loop")
            .Help("`compute_at` that loop, or one inside it")
            .status();
      }
      // Iterations that run side by side each need storage of their own.
      while (keeper != wanted && !keeper->is_concurrent()) {
        keeper = keeper->parent;
      }
    }
    stored.first = stored.last = stored.computed->Under(keeper);
    int last = stored.last->Position();
    for (const std::vector<Stage*>* list :
         {&std::as_const(stored.users), &stages}) {
      for (Stage* stage : *list) {
        last = std::max(last, stage->Under(keeper)->Position());
      }
    }
    stored.last = keeper->children[last];
    stored.may_slide =
        keeper != host && !producer.can_fail &&
        WritersBetween(producer, stored.first, stored.last).empty() &&
        std::ranges::none_of(stored.users, [&](Stage* user) {
          return user->Nest() == producer.nest;
        });
    if (producer.cooperates_at) {
      const Loop* block = host;
      while (block != nullptr && !block->axis.starts_with("block")) {
        block = block->parent;
      }
      if (block == nullptr) {
        return ErrorAt(
            *producer.cooperates_at,
            "cannot spread " + Quote(producer.name()) +
                " over a block's threads: it is not computed inside a block");
      }
    }
    if (producer.bulk_at && (host->stages < 2 || host != keeper)) {
      return Diagnostic(*producer.bulk_at,
                        "cannot copy " + Quote(producer.name()) +
                            " in bulk: it is not computed and stored at a "
                            "pipelined loop")
          .Help("`pipeline` that loop, to a depth of 2 or more")
          .status();
    }
    return stored;
  }

  LoopTree& tree_;
  const PlacementOptions& options_;
  FuncGraph graph_;  // Not asked until inlining is over.
  DependenceTest test_;
  std::vector<Producer*> live_;  // Consumers first.
  absl::flat_hash_map<const Producer*, std::vector<Stage*>> users_;
  absl::flat_hash_map<const Loop*, std::vector<const Producer*>> members_;
  absl::flat_hash_set<const Loop*> hanging_;
  Location cycle_at_;
};

}  // namespace

absl::StatusOr<Placement> PlaceFuncs(LoopTree& tree,
                                     const PlacementOptions& options) {
  return Placer(tree, options).Run();
}

}  // namespace heddle::sched
