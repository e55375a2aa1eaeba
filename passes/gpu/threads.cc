#include "heddle/passes/gpu/threads.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// Loops are fused while the product of their ranges stays within this.
constexpr Int128 kMaxFused = Int128{1} << 60;

class Normalizer {
 public:
  Normalizer(Nest& nest, Reach& reach)
      : nest_(nest), context_(*nest.context), reach_(reach) {}

  Block Visit(Block block, Axes free) {
    Block out;
    for (Stmt& stmt : block) {
      auto* loop = std::get_if<For>(&stmt);
      const std::optional<int> axis = ThreadAxisOf(stmt);
      if (axis && Has(free, *axis)) {
        SpreadOne(std::move(*loop), *axis, free, out);
        continue;
      }
      if (loop != nullptr && loop->axis == GridAxis::kThreads &&
          SpreadFused(*loop, free, out)) {
        continue;
      }
      if (loop != nullptr) {
        loop->axis = GridAxis::kNone;
      }
      ForEachBlock(
          stmt, [&](Block& inner) { inner = Visit(std::move(inner), free); });
      out.push_back(std::move(stmt));
    }
    return out;
  }

 private:
  // Runs `body` for each `index` from 0 to before `extent`, which is at most
  // `most`, with neighbouring indices on neighbouring threads along `axes`.
  Stmt Spread(Expr index, Expr extent, int64_t most, Axes axes, Block body) {
    const int64_t count = nest_.Count(axes);
    const Expr rank = nest_.Rank(axes);
    const bool is_one_axis = rank.is_var();
    Block inside;
    if (most <= count) {
      If guard = {is_one_axis ? context_.Bool(true) : Lt(rank, extent),
                  {Let{index, rank}}};
      Append(std::move(body), guard.then_body);
      inside.emplace_back(std::move(guard));
    } else {
      const Expr pass = context_.NewVar(index.name() + ".pass", kIndexType,
                                        {0, (most - 1) / count});
      For passes = {.var = pass,
                    .begin = context_.Index(0),
                    .end = (extent - rank + (count - 1)) / count,
                    .kind = LoopKind::kParallel,
                    .body = {Let{index, pass * count + rank}}};
      Append(std::move(body), passes.body);
      inside.emplace_back(std::move(passes));
    }
    Stmt loops = nest_.OnAll(axes, std::move(inside));
    if (is_one_axis && most <= count) {
      std::get<For>(loops).end = extent;
    }
    return loops;
  }

  int64_t MostOf(const For& loop) {
    return std::clamp<int64_t>(
        reach_.ConstantMost(ExtentOf(loop)).value_or(kMaxFused), 1, kMaxFused);
  }

  static void EvaluateBounds(For& loop, Block& out) {
    loop.begin = EvaluateOnce(loop.var.name() + ".begin", loop.begin, out);
    loop.end = EvaluateOnce(loop.var.name() + ".end", loop.end, out);
  }

  void SpreadOne(For loop, int axis, Axes free, Block& out) {
    const int64_t most = MostOf(loop);
    EvaluateBounds(loop, out);
    const Expr index =
        context_.NewVar(loop.var.name(), kIndexType, {0, most - 1});
    Block body = {Let{loop.var, loop.begin + index}};
    Append(Visit(std::move(loop.body), Without(free, axis)), body);
    out.push_back(
        Spread(index, ExtentOf(loop), most, 1U << axis, std::move(body)));
  }

  // The loops that make a box with `outer`, or none if there are like loops
  // further in, which are then the ones to spread.
  std::vector<For*> Chain(For& outer) {
    std::vector<For*> chain = {&outer};
    Int128 volume = MostOf(outer);
    while (chain.back()->body.size() == 1) {
      auto* next = std::get_if<For>(&chain.back()->body[0]);
      if (next == nullptr || next->axis != GridAxis::kThreads) {
        break;
      }
      const Expr extent = ExtentOf(*next);
      volume *= MostOf(*next);
      if (volume > kMaxFused || extent.Has(Expr::kHasLoad) ||
          std::ranges::any_of(chain, [&](const For* loop) {
            return Uses(extent, loop->var);
          })) {
        break;
      }
      chain.push_back(next);
    }
    const bool has_more = Holds(chain.back()->body, [](const Stmt& stmt) {
      const auto* loop = std::get_if<For>(&stmt);
      return loop != nullptr && loop->axis == GridAxis::kThreads &&
             loop->location.source != nullptr;
    });
    return has_more || chain.back()->body.empty() ? std::vector<For*>() : chain;
  }

  bool SpreadFused(For& outer, Axes free, Block& out) {
    Axes axes = free;
    ForEachStmt(outer.body, [&](const Stmt& stmt) {
      if (const std::optional<int> axis = ThreadAxisOf(stmt)) {
        axes = Without(axes, *axis);
      }
    });
    const std::vector<For*> chain =
        axes != 0 ? Chain(outer) : std::vector<For*>();
    if (chain.empty()) {
      return false;
    }
    // A short loop counts as having all its iterations, since it is much
    // cheaper to divide by a constant. A guard skips the spare ones.
    int64_t most = MostOf(outer);
    EvaluateBounds(outer, out);
    std::vector<Expr> radices = {Max(ExtentOf(outer), 0)};
    Expr volume = radices[0];
    for (const For* loop : std::span(chain).subspan(1)) {
      const Expr extent = ExtentOf(*loop);
      const int64_t own = MostOf(*loop);
      radices.push_back(reach_.IsCapped(extent) ? context_.Index(own)
                                                : Max(extent, 0));
      most *= own;
      volume = volume * radices.back();
    }
    const Expr index =
        context_.NewVar(outer.var.name() + ".fused", kIndexType, {0, most - 1});
    std::vector<Expr> digits(chain.size());
    Expr rest = index;
    for (size_t i = chain.size(); i-- > 0;) {
      digits[i] = i > 0 ? rest % radices[i] : rest;
      rest = rest / radices[i];
    }
    Block body = Visit(std::move(chain.back()->body), free & ~axes);
    for (size_t i = chain.size(); i-- > 0;) {
      const For& loop = *chain[i];
      If guard = {i > 0 && radices[i].is_const() ? Lt(digits[i], ExtentOf(loop))
                                                 : context_.Bool(true),
                  {Let{loop.var, loop.begin + digits[i]}}};
      Append(std::exchange(body, {}), guard.then_body);
      body.emplace_back(std::move(guard));
    }
    out.push_back(Spread(index, volume, most, axes, std::move(body)));
    return true;
  }

  Nest& nest_;
  Context& context_;
  Reach& reach_;
};

void Pin(const Nest& nest, Block& block, Axes free) {
  if (free == 0) {
    return;
  }
  // Backwards, so as to know what the statements further on use.
  Block done;
  Block run;
  absl::flat_hash_set<Expr> used;
  auto emit = [&](Stmt stmt) {
    for (Expr var : FreeVars(Just(stmt))) {
      used.insert(var);
    }
    done.push_back(std::move(stmt));
  };
  auto end_run = [&] {
    if (!run.empty()) {
      std::ranges::reverse(run);
      emit(nest.OnFirst(free, std::exchange(run, {})));
    }
  };
  for (size_t i = block.size(); i-- > 0;) {
    Stmt& stmt = block[i];
    const bool has_threads = HoldsThreadLoop(stmt);
    const bool is_control =
        has_threads || used.contains(BoundBy(stmt)) ||
        nest.must_be_shared.contains(BoundBy(stmt)) ||
        (std::holds_alternative<Assert>(stmt) && !done.empty());
    if (!is_control) {
      run.push_back(std::move(stmt));
      continue;
    }
    end_run();
    if (has_threads) {
      ForEachBlock(stmt, [&](Block& inner) {
        Pin(nest, inner, FreeInside(stmt, free));
      });
    }
    emit(std::move(stmt));
  }
  end_run();
  std::ranges::reverse(done);
  block = std::move(done);
}

}  // namespace

void NormalizeThreadLoops(Nest& nest, Reach& reach) {
  nest.body =
      Normalizer(nest, reach).Visit(std::move(nest.body), nest.thread_axes());
}

void PinLoneStatements(Nest& nest) { Pin(nest, nest.body, nest.thread_axes()); }

}  // namespace heddle::gpu
