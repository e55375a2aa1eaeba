#include "heddle/passes/schedule/dependence.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/iteration_pair.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::sched {
namespace {

// What one call of the test may spend, in the solver's units of work. Without
// it, the time would grow as the square of the statements in a loop.
constexpr int64_t kMaxWork = int64_t{4} * Solver::kMaxWork;
constexpr int64_t kWorkPerPair = 1;
constexpr int64_t kWorkPerQuestion = 100;

// A stage's steps all combine into the accumulator of their point.
Access AccumulatorAccess(Stage& stage, Reducer reducer) {
  Access access = {.stage = &stage,
                   .symbol = stage.result,
                   .condition = stage.result.context().Bool(true),
                   .location = stage.location,
                   .writes = true,
                   // An arg reduction breaks ties by index, so it commutes too.
                   .combine = CombinerOf(reducer).value_or(Op::kMax),
                   .type = stage.term.type()};
  for (const Loop* loop : stage.Loops()) {
    if (!stage.Reduces(loop)) {
      access.indices.push_back(loop->var);
    }
  }
  return access;
}

// The indices that must be equal for the accesses to meet, because they are the
// same subscript of both.
bool IsPinned(const Index& index, const Access& a, const Access& b) {
  for (size_t d = 0; d < a.indices.size(); ++d) {
    if (a.indices[d] == index.var && b.indices[d] == index.var) {
      return true;
    }
  }
  return false;
}

// Whether the accesses meet only within an iteration of `loop`: it makes up
// pinned indices alone, together with loops that do the same.
bool IsPinned(const LoopTree& tree, const Loop& loop, const Access& a,
              const Access& b) {
  if (a.stage->repeats || b.stage->repeats) {
    return false;
  }
  std::vector<Expr> vars = {loop.var};
  bool used = false;
  for (size_t i = 0; i < vars.size(); ++i) {
    for (const auto& [own, other] :
         {std::pair(a.stage, b.stage), {b.stage, a.stage}}) {
      for (const Index& index : own->indices) {
        if (!Uses(index.value, vars[i])) {
          continue;
        }
        const auto twin =
            std::ranges::find(other->indices, index.var, &Index::var);
        if (!IsPinned(index, a, b) || twin == other->indices.end() ||
            twin->value != index.value) {
          return false;
        }
        used = true;
        for (Expr var : index.value.is_var() ? std::vector<Expr>()
                                             : FreeVars(index.value)) {
          if (tree.lets.contains(var)) {
            return false;
          }
          if (std::ranges::count(vars, var) == 0 &&
              std::ranges::count(own->Loops(), var, &Loop::var) != 0) {
            vars.push_back(var);
          }
        }
      }
    }
  }
  return used;
}

// Whether no two iterations of a stage can meet in these accesses.
bool IsPrivateToIteration(const Access& a, const Access& b) {
  return a.stage == b.stage && a.in_finish == b.in_finish &&
         std::ranges::all_of(a.stage->indices, [&](const Index& index) {
           return IsPinned(index, a, b) || (index.reduces && a.in_finish);
         });
}

bool AreApart(const Access& a, const Access& b) {
  for (size_t d = 0; d < a.indices.size(); ++d) {
    const ValueRange& x = a.indices[d].range();
    const ValueRange& y = b.indices[d].range();
    if (x.max < y.min || y.max < x.min) {
      return true;
    }
  }
  return false;
}

// Whether two combining writes may run side by side in `loop`.
bool MayRace(const Access& a, const Access& b, const Loop& loop) {
  if (a.symbol != a.stage->result) {
    return a.stage->atomic && b.stage->atomic;
  }
  // Lanes and threads each keep a partial result.
  if (loop.kind != LoopKind::kParallel) {
    return true;
  }
  return a.stage->atomic && a.stage->reducer && CombinerOf(*a.stage->reducer);
}

// Where an access runs within an iteration of `parent`.
std::tuple<int, bool, double> Slot(const Access& access, const Loop* parent) {
  Node* child = access.stage->Under(parent);
  const bool after =
      access.in_finish && child == access.stage->FirstReductionLoop();
  return {child->Position(), after, access.stage->order};
}

class Search {
 public:
  Search(const LoopTree& tree, Solver& solver, Depths depths)
      : tree_(tree), solver_(solver), depths_(depths), start_(solver.work()) {}

  // Looks for an iteration of `a` that is written before one of `b`, and need
  // not run before it any more.
  std::optional<Conflict> Overtaken(const Access& a, const Access& b) {
    if ((!a.writes && !b.writes) || AreApart(a, b) ||
        IsPrivateToIteration(a, b)) {
      return std::nullopt;
    }
    own_work_ += kWorkPerPair;
    if (tree_.tests_dependences &&
        own_work_ + solver_.work() - start_ > kMaxWork) {
      return Conflict{"the accesses to `" + a.symbol.name() +
                          "` are too many to prove independent within the "
                          "limit on isl's work",
                      b.location};
    }
    const bool commute = a.combine && a.combine == b.combine &&
                         Commutes(*a.combine, a.type, tree_.strict);
    const std::vector<Loop*> loops = SharedLoops(a, b);
    const int count = static_cast<int>(loops.size());
    // Each iteration of the loops round a temp has its own.
    int first = depths_.first;
    if (const ArrayInfo* info = tree_.FindArray(a.symbol);
        info != nullptr && info->declaration != nullptr) {
      first = std::max(first, info->declaration->Depth());
    }
    for (int shared = 0; shared <= count; ++shared) {
      const Loop* loop = shared < count ? loops[shared] : nullptr;
      // Two finishes skip the reduction's loops, so `shared` may be less.
      const int depth = loop != nullptr ? loop->Depth() : count;
      if (depth < first || depth > depths_.last) {
        continue;
      }
      const bool concurrent = loop != nullptr && loop->is_concurrent();
      if (commute && (!concurrent || MayRace(a, b, *loop))) {
        continue;
      }
      if (loop != nullptr && IsPinned(tree_, *loop, a, b)) {
        continue;
      }
      if (loop == nullptr) {
        const Loop* parent = count == 0 ? a.stage->Nest() : loops.back();
        if ((a.stage == b.stage && a.in_finish == b.in_finish) ||
            Slot(a, parent) < Slot(b, parent)) {
          continue;
        }
      }
      own_work_ += kWorkPerQuestion;
      IterationPair pair(tree_, a, b, std::span(loops).first(shared));
      if (loop != nullptr) {
        const Expr in_a = pair.InFirst(loop->var);
        const Expr in_b = pair.InSecond(loop->var);
        pair.Require(concurrent ? Ne(in_a, in_b) : Lt(in_b, in_a));
      }
      if (std::optional<Conflict> conflict = pair.Solve(solver_)) {
        return conflict;
      }
    }
    return std::nullopt;
  }

  std::optional<Conflict> Between(std::span<const Access> some,
                                  std::span<const Access> others,
                                  bool both_ways) {
    ExprMap<std::vector<const Access*>> by_symbol;
    for (const Access& b : others) {
      by_symbol[b.symbol].push_back(&b);
    }
    // Writes first: a value that is read too early makes the clearest message.
    for (const bool writes : {true, false}) {
      for (const Access& a : some) {
        if (a.writes != writes) {
          continue;
        }
        for (const Access* b : by_symbol[a.symbol]) {
          std::optional<Conflict> conflict = Overtaken(a, *b);
          if (!conflict && both_ways) {
            conflict = Overtaken(*b, a);
          }
          if (conflict) {
            return conflict;
          }
        }
      }
    }
    return std::nullopt;
  }

 private:
  static std::vector<Loop*> SharedLoops(const Access& a, const Access& b) {
    std::vector<Loop*> loops = a.stage->Loops();
    if (a.stage == b.stage && a.in_finish && b.in_finish) {
      std::erase_if(loops, [&](Loop* loop) { return a.stage->Reduces(loop); });
      return loops;
    }
    const std::vector<Loop*> others = b.stage->Loops();
    loops.erase(std::ranges::mismatch(loops, others).in1, loops.end());
    for (const Access* access : {&a, &b}) {
      if (access->in_finish) {
        loops.erase(
            std::ranges::find(loops, access->stage->FirstReductionLoop()),
            loops.end());
      }
    }
    return loops;
  }

  const LoopTree& tree_;
  Solver& solver_;
  Depths depths_;
  int64_t start_;  // The solver's work before.
  int64_t own_work_ = 0;
};

absl::flat_hash_set<Expr> SymbolsWritten(std::span<Stage* const> stages) {
  absl::flat_hash_set<Expr> symbols;
  for (const Stage* stage : stages) {
    for (Expr target : stage->targets) {
      symbols.insert(AccessSymbol(target));
    }
  }
  return symbols;
}

std::vector<Access> AccessesOf(AccessFinder& finder,
                               std::span<Stage* const> stages) {
  std::vector<Access> accesses;
  for (Stage* stage : stages) {
    std::ranges::move(finder.Of(*stage), std::back_inserter(accesses));
  }
  return accesses;
}

}  // namespace

std::optional<Conflict> DependenceTest::Find(std::span<Stage* const> stages,
                                             Depths depths) {
  std::vector<Access> accesses;
  // The points of one func's definition are independent of each other.
  const bool pure = std::ranges::all_of(stages, [&](const Stage* stage) {
    return stage->producer != nullptr && stage->layer == 0 &&
           stage->producer == stages[0]->producer;
  });
  if (!pure) {
    const absl::flat_hash_set<Expr> written = SymbolsWritten(stages);
    AccessFinder finder(tree_,
                        [&](Expr symbol) { return written.contains(symbol); });
    accesses = AccessesOf(finder, stages);
  }
  for (Stage* stage : stages) {
    if (stage->reducer) {
      accesses.push_back(AccumulatorAccess(*stage, *stage->reducer));
    }
  }
  return Search(tree_, solver_, depths).Between(accesses, accesses, false);
}

std::optional<Conflict> DependenceTest::FindBetween(
    std::span<Stage* const> some, std::span<Stage* const> others,
    Depths depths) {
  absl::flat_hash_set<Expr> written = SymbolsWritten(some);
  written.merge(SymbolsWritten(others));
  AccessFinder finder(tree_,
                      [&](Expr symbol) { return written.contains(symbol); });
  const std::vector<Access> first = AccessesOf(finder, some);
  absl::flat_hash_set<Expr> touched;
  for (const Access& access : first) {
    touched.insert(access.symbol);
  }
  // Most of the others have nothing to do with these.
  auto matters = [&](Expr symbol) {
    return touched.contains(symbol) ||
           (!written.contains(symbol) && tree_.FindProducer(symbol) != nullptr);
  };
  std::vector<Stage*> related;
  std::ranges::copy_if(others, std::back_inserter(related), [&](Stage* stage) {
    return std::ranges::any_of(stage->targets, matters, AccessSymbol) ||
           std::ranges::any_of(SymbolsRead(*stage), matters) || stage->reducer;
  });
  return FindBetween(first, AccessesOf(finder, related), depths);
}

std::optional<Conflict> DependenceTest::FindBetween(
    std::span<const Access> some, std::span<const Access> others,
    Depths depths) {
  return Search(tree_, solver_, depths).Between(some, others, true);
}

std::optional<Conflict> DependenceTest::FindStaleRead(
    const Producer& producer, const Loop* host, std::span<Stage* const> users,
    std::span<Stage* const> writers) {
  const absl::flat_hash_set<Expr> written = SymbolsWritten(writers);
  auto wanted = [&](Expr symbol) { return written.contains(symbol); };
  AccessFinder direct(tree_, wanted);
  AccessFinder through(tree_, wanted, &producer);
  const std::vector<Access> reads = AccessesOf(through, users);
  const std::vector<Loop*> shared = host->children.front()->Loops();
  for (const Access& write : AccessesOf(direct, writers)) {
    for (const Access& read : reads) {
      if (write.writes && write.symbol == read.symbol &&
          !AreApart(write, read)) {
        if (auto conflict =
                IterationPair(tree_, write, read, shared).Solve(solver_)) {
          return conflict;
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace heddle::sched
