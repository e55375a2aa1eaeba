#include "heddle/passes/loop/partition.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/interior.h"
#include "heddle/passes/loop/loops.h"
#include "heddle/passes/loop/sample_point.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

constexpr int64_t kShortLoop = 16;  // In iterations.
constexpr int64_t kShortThreadLoop = 1024;

void Learn(const Stmt& stmt, Simplifier& simplifier) {
  if (const auto* let = std::get_if<Let>(&stmt)) {
    simplifier.Define(let->var, let->value);
  } else if (const auto* check = std::get_if<Assert>(&stmt)) {
    simplifier.Assume(check->condition);
  }
}

bool IsEverywhere(const Iterations& iterations) {
  return iterations.begins.empty() && iterations.ends.empty() &&
         iterations.conditions.empty();
}

// What the pass needs to know of the function as it was.
class Survey {
 public:
  explicit Survey(const Function& function) : simplifier_(*function.context) {
    Visit(function.body);
  }

  const ShortLoops& short_loops() const { return short_loops_; }
  // Whether it is or holds a long loop that is in no vector loop.
  bool IsLong(const Stmt& stmt) const { return long_.contains(&stmt); }
  // Whether it is or holds a loop on threads.
  bool HasThreads(const Stmt& stmt) const { return threads_.contains(&stmt); }
  // Whether the variable goes into an index of a buffer meant for registers.
  bool IndexesRegisters(Expr var) const { return indexing_.contains(var); }

 private:
  bool Visit(const Block& block) {
    const Simplifier::Scope scope(simplifier_);
    bool any_long = false;
    for (const Stmt& stmt : block) {
      if (VisitStmt(stmt)) {
        long_.insert(&stmt);
        any_long = true;
      }
      bool has_threads = IsLoopOnThreads(stmt);
      ForEachBlock(stmt, [&](const Block& inner) {
        has_threads |= std::ranges::any_of(
            inner, [&](const Stmt& s) { return HasThreads(s); });
      });
      if (has_threads) {
        threads_.insert(&stmt);
      }
    }
    for (size_t i = block.size(); i-- > 0;) {
      const auto* let = std::get_if<Let>(&block[i]);
      if (let != nullptr && indexing_.contains(let->var)) {
        NoteIndices({&let->value, 1});
      }
    }
    return any_long;
  }

  bool VisitStmt(const Stmt& stmt) {
    NoteAccesses(stmt);
    if (const auto* loop = std::get_if<For>(&stmt)) {
      return VisitFor(*loop);
    }
    Learn(stmt, simplifier_);
    bool any_long = false;
    ForEachBlock(stmt, [&](const Block& inner) { any_long |= Visit(inner); });
    return any_long;
  }

  bool VisitFor(const For& loop) {
    const std::optional<int64_t> most = MostIterations(loop, simplifier_);
    if (HasMaxExtent(loop)) {
      short_loops_[&loop] =
          std::min(loop.max_extent, most.value_or(loop.max_extent));
    } else if (most && (IsOnThreads(loop) ? *most <= kShortThreadLoop
                                          : loop.kind == LoopKind::kSerial &&
                                                *most <= kShortLoop)) {
      short_loops_[&loop] = *most;
    }
    const Simplifier::Scope scope(simplifier_);
    AssumeInside(loop, simplifier_);
    const bool holds_long = Visit(loop.body);
    if (indexing_.contains(loop.var)) {
      NoteIndices({&loop.begin, 1});
    }
    return loop.kind != LoopKind::kVector && !IsInstruction(loop) &&
           (holds_long || !short_loops_.contains(&loop));
  }

  void NoteAccesses(const Stmt& stmt) {
    const auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && allocate->memory != Memory::kHeap &&
        allocate->memory != Memory::kShared) {
      registers_.insert(allocate->buffer.symbol);
    }
    const auto* store = std::get_if<Store>(&stmt);
    if (store != nullptr && registers_.contains(store->symbol)) {
      NoteIndices(store->indices);
    }
    ForEachLoad(stmt, [&](Expr load) {
      if (registers_.contains(LoadSymbol(load))) {
        NoteIndices(LoadIndices(load));
      }
    });
  }

  void NoteIndices(std::span<const Expr> indices) {
    for (Expr index : indices) {
      for (Expr var : FreeVars(index)) {
        indexing_.insert(var);
      }
    }
  }

  Simplifier simplifier_;
  ShortLoops short_loops_;
  absl::flat_hash_set<const Stmt*> long_;
  absl::flat_hash_set<const Stmt*> threads_;
  absl::flat_hash_set<Expr> registers_;
  absl::flat_hash_set<Expr> indexing_;
};

// Reads the function's body, and writes a new one.
class Partitioner {
 public:
  explicit Partitioner(const Function& function)
      : context_(*function.context),
        survey_(function),
        simplifier_(context_),
        sample_(function) {}

  Block Visit(const Block& block) {
    const Simplifier::Scope scope(simplifier_);
    Block out;
    for (size_t i = 0; i < block.size();) {
      size_t end = i;
      while (end < block.size() && JoinsRun(block[end])) {
        ++end;
      }
      const auto run =
          std::span(block).subspan(i, std::max<size_t>(end - i, 1));
      const bool is_short =
          end > i || (IsLoopOnThreads(block[i]) && !survey_.IsLong(block[i]) &&
                      !MayHoldBarrier(block[i]));
      if (!is_short || !Version(run, out)) {
        for (const Stmt& stmt : run) {
          VisitStmt(stmt, out);
        }
      }
      i += run.size();
    }
    return out;
  }

 private:
  // A run must bind nothing for the statements after it. A nest of thread loops
  // is a run of its own, so that the barriers around it are not copied.
  bool JoinsRun(const Stmt& stmt) const {
    return !survey_.IsLong(stmt) && !survey_.HasThreads(stmt) &&
           (std::holds_alternative<For>(stmt) ||
            std::holds_alternative<If>(stmt) ||
            std::holds_alternative<Store>(stmt));
  }

  // Threads wait for each other between thread loops, and to combine results.
  bool MayHoldBarrier(const Stmt& stmt) const {
    const auto* store = std::get_if<Store>(&stmt);
    bool may = store != nullptr && store->atomic;
    ForEachBlock(stmt, [&](const Block& inner) {
      const bool has_threads = std::ranges::any_of(
          inner, [&](const Stmt& s) { return survey_.HasThreads(s); });
      for (const Stmt& next : inner) {
        may = may || MayHoldBarrier(next) ||
              (has_threads && &next != &inner.back() &&
               !std::holds_alternative<Let>(next));
      }
    });
    return may;
  }

  void VisitStmt(const Stmt& stmt, Block& out) {
    if (const auto* loop = std::get_if<For>(&stmt)) {
      VisitFor(*loop, out);
    } else if (const auto* branch = std::get_if<If>(&stmt)) {
      If copy = {branch->condition, {}, {}};
      copy.then_body = VisitUnder(branch->then_body, branch->condition);
      copy.else_body = VisitUnder(branch->else_body, Not(branch->condition));
      out.push_back(std::move(copy));
    } else {
      Learn(stmt, simplifier_);
      if (const auto* let = std::get_if<Let>(&stmt)) {
        sample_.Bind(*let);
      } else if (const auto* check = std::get_if<Assert>(&stmt);
                 check != nullptr && loop_depth_ == 0) {
        sample_.Respect(check->condition, simplifier_);
      }
      out.push_back(stmt);
    }
  }

  Block VisitUnder(const Block& block, Expr condition) {
    if (block.empty()) {
      return {};
    }
    const Simplifier::Scope scope(simplifier_);
    simplifier_.Assume(condition);
    return Visit(block);
  }

  void VisitFor(const For& loop, Block& out) {
    if (loop.kind == LoopKind::kVector || IsInstruction(loop)) {
      out.push_back(loop);
      return;
    }
    // A pipeline runs best with no choice to make in its steady state.
    const bool is_pipeline = loop.stages > 1 && thread_depth_ == 0;
    const bool innermost =
        loop.kind != LoopKind::kUnrolled &&
        std::ranges::none_of(loop.body, [&](const Stmt& s) {
          return !is_pipeline && (survey_.IsLong(s) || survey_.HasThreads(s));
        });
    Interior interior;
    {
      const Simplifier::Scope scope(simplifier_);
      AssumeInside(loop, simplifier_);
      sample_.Bind(loop);
      if (innermost) {
        interior = FindInterior(loop.body, loop.var, survey_.short_loops(),
                                simplifier_, sample_);
      }
      if (!innermost || interior.has_inner_border ||
          (is_pipeline && interior.is_scattered)) {
        const int threads = IsOnThreads(loop) ? 1 : 0;
        ++loop_depth_;
        thread_depth_ += threads;
        out.push_back(Rebuilt(loop, loop.begin, loop.end, Visit(loop.body)));
        thread_depth_ -= threads;
        --loop_depth_;
        return;
      }
    }
    if (IsEverywhere(interior.iterations)) {
      out.push_back(
          Rebuilt(loop, loop.begin, loop.end, std::move(interior.body)));
    } else if (loop.kind == LoopKind::kParallel || interior.is_scattered) {
      Block body;
      body.push_back(Choose(loop.var, std::move(interior), loop.body));
      out.push_back(Rebuilt(loop, loop.begin, loop.end, std::move(body)));
    } else {
      Split(loop, std::move(interior), out);
    }
  }

  // Gives a run with vector tails, or with threads at a border, a second
  // version that has none.
  bool Version(std::span<const Stmt> run, Block& out) {
    if (std::ranges::all_of(run, [](const Stmt& stmt) {
          return std::holds_alternative<Store>(stmt);
        })) {
      return false;
    }
    Interior interior =
        FindInterior(run, Expr(), survey_.short_loops(), simplifier_, sample_);
    if (interior.has_inner_border ||
        !(IsLoopOnThreads(run[0]) ? interior.frees_work
                                  : interior.fills_vectors)) {
      return false;
    }
    out.push_back(Choose(Expr(), std::move(interior), run));
    return true;
  }

  If Choose(Expr var, Interior interior, std::span<const Stmt> general) {
    Expr condition = AllOf(interior.iterations.conditions);
    for (Expr begin : interior.iterations.begins) {
      condition = And(condition, Le(begin, var));
    }
    for (Expr end : interior.iterations.ends) {
      condition = And(condition, Lt(var, end));
    }
    return {condition, std::move(interior.body), Compact(general)};
  }

  void Split(const For& loop, Interior interior, Block& out) {
    const Iterations& steady = interior.iterations;
    const Expr begin =
        EvaluateOnce(loop.var.name() + ".begin", loop.begin, out);
    const Expr end = EvaluateOnce(loop.var.name() + ".end", loop.end, out);
    const Expr possible = AllOf(steady.conditions);
    auto edge = [&, general = Compact(loop.body)](Expr from, Expr to) {
      For copy = Rebuilt(loop, from, to, general);
      copy.stages = 0;
      copy.atom.clear();
      return copy;
    };
    Expr first = begin;
    if (!steady.begins.empty()) {
      first = AppendLet(
          loop.var.name() + ".interior_begin",
          simplifier_.Simplify(Min(Fold(Op::kMax, begin, steady.begins), end)),
          out);
      out.push_back(edge(begin, first));
    }
    If branch = {possible, {}, {}};
    if (steady.ends.empty()) {
      branch.then_body.push_back(
          Rebuilt(loop, first, end, std::move(interior.body)));
      if (!possible.Is(1)) {
        branch.else_body.push_back(edge(first, end));
      }
      out.push_back(std::move(branch));
      return;
    }
    const Expr last = AppendLet(
        loop.var.name() + ".interior_end",
        simplifier_.Simplify(Max(Fold(Op::kMin, end, steady.ends), first)),
        out);
    branch.then_body.push_back(
        Rebuilt(loop, first, last, std::move(interior.body)));
    out.push_back(std::move(branch));
    out.push_back(edge(Select(possible, last, first), end));
  }

  Expr Fold(Op op, Expr first, const std::vector<Expr>& others) {
    for (Expr other : others) {
      first = simplifier_.Simplify(Binary(op, first, other));
    }
    return first;
  }

  Expr AllOf(const std::vector<Expr>& conditions) {
    return Fold(Op::kAnd, context_.Bool(true), conditions);
  }

  // A copy for the edges, where size matters more than speed.
  Block Compact(std::span<const Stmt> statements) const {
    Block copy(statements.begin(), statements.end());
    ForEachStmt(copy, [&](Stmt& stmt) {
      auto* loop = std::get_if<For>(&stmt);
      if (loop != nullptr && loop->kind == LoopKind::kUnrolled &&
          !survey_.IndexesRegisters(loop->var)) {
        loop->kind = LoopKind::kSerial;
        loop->max_extent = 0;
      }
    });
    return copy;
  }

  Context& context_;
  const Survey survey_;
  Simplifier simplifier_;
  SamplePoint sample_;
  int loop_depth_ = 0;
  int thread_depth_ = 0;
};

}  // namespace

void PartitionLoops(Function& function) {
  function.body = Partitioner(function).Visit(function.body);
}

}  // namespace heddle
