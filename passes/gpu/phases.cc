#include "heddle/passes/gpu/phases.h"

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
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/gpu/footprint.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

bool IsSharedAllocate(const Stmt& stmt) {
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr && allocate->memory == Memory::kShared;
}

// What stands around a phase, outermost first: a Let, or without `var`, the
// condition `value`.
using Prefix = std::vector<Let>;

class Splitter {
 public:
  explicit Splitter(const Nest& nest)
      : nest_(nest),
        context_(*nest.context),
        simplifier_(context_),
        footprints_(nest.body, nest.strict),
        varying_(nest.thread.begin(), nest.thread.end()) {}

  Block Run(Block body) {
    if (nest_.thread_axes() == 0 || IsPhase(body)) {
      Unbind(body);
      return body;
    }
    Block out;
    Visit(std::move(body), 0, /*is_last=*/true, out);
    if (!flag_.buffer.symbol) {
      return out;
    }
    Block start = {flag_};
    start.push_back(nest_.OnFirst(
        nest_.thread_axes(), {StoreAt(flag_.buffer.symbol, context_.Index(0),
                                      context_.Int(Scalar::kI32, 0))}));
    Unbind(start);
    start.emplace_back(Barrier{});
    Append(std::move(out), start);
    return start;
  }

 private:
  bool IsPhase(Statements statements) const {
    // With no thread loop in them, one thread runs them all.
    if (std::ranges::none_of(statements, HoldsThreadLoop)) {
      return true;
    }
    // A thread that fails would leave its partners waiting.
    if (Holds(statements, IsButterfly) && HoldsA<Assert>(statements)) {
      return false;
    }
    Footprint before;
    for (const Stmt& stmt : statements) {
      const Footprint own = footprints_.Of(Just(stmt));
      if (IsSharedAllocate(stmt) || Conflict(own, before) || !IsPhase(stmt)) {
        return false;
      }
      Merge(own, before);
    }
    return true;
  }

  bool IsPhase(const Stmt& stmt) const {
    const auto* loop = std::get_if<For>(&stmt);
    if (!HoldsThreadLoop(stmt)) {
      return true;
    }
    bool is_phase = true;
    ForEachBlock(stmt, [&](const Block& inner) {
      const Footprint inside = footprints_.Of(inner);
      const bool carries = loop != nullptr && loop->kind == LoopKind::kSerial;
      is_phase = is_phase && !Conflict(footprints_.OfOwn(stmt), inside) &&
                 !(carries && Conflict(inside, inside)) && IsPhase(inner);
    });
    return is_phase;
  }

  // Makes thread loops conditions, and other loops serial.
  void Unbind(Block& block) {
    ForEachStmt(block, [&](Stmt& stmt) {
      auto* loop = std::get_if<For>(&stmt);
      if (ThreadAxisOf(stmt)) {
        If guard = {Takes(*loop), std::move(loop->body), {}};
        stmt = std::move(guard);
      } else if (loop != nullptr) {
        loop->kind = LoopKind::kSerial;
      }
    });
  }

  Expr Takes(const For& loop) {
    return loop.end.Is(1) ? Eq(loop.var, 0)
                          : simplifier_.Simplify(Lt(loop.var, loop.end));
  }

  // Whether all threads get the same value, wherever it is evaluated.
  bool IsUniform(Expr e) const {
    bool is_uniform = true;
    Walk(e, [&](Expr part) {
      is_uniform = is_uniform && !varying_.contains(part) &&
                   !footprints_.IsPrivate(part);
      return is_uniform && part.newest_var() != 0;
    });
    return is_uniform;
  }

  bool IsGuarded() const {
    return std::ranges::any_of(prefix_,
                               [](const Let& item) { return !item.var; });
  }

  // `body`, inside the prefix.
  Stmt Surround(Block body) const {
    absl::flat_hash_set<Expr> used;
    for (Expr var : FreeVars(body)) {
      used.insert(var);
    }
    for (size_t i = prefix_.size(); i-- > 0;) {
      const Let& item = prefix_[i];
      if (!item.var) {
        If guard = {item.value};
        guard.then_body.swap(body);
        body.emplace_back(std::move(guard));
      } else if (used.contains(item.var)) {
        body.insert(body.begin(), item);
      } else {
        continue;
      }
      for (Expr var : FreeVars(item.value)) {
        used.insert(var);
      }
    }
    return body.size() == 1 && !BoundBy(body[0])
               ? std::move(body[0])
               : If{context_.Bool(true), std::move(body), {}};
  }

  static void Emit(Stmt stmt, Block& out) {
    out.emplace_back(Barrier{});
    out.push_back(std::move(stmt));
  }

  void EmitPhase(Stmt stmt, bool is_last, Block& out) {
    Block body;
    body.push_back(std::move(stmt));
    Unbind(body);
    // What follows may rely on this phase to keep its own accesses in bounds.
    const bool must_tell = !is_last && HoldsA<Assert>(body);
    if (!must_tell) {
      Emit(Surround(std::move(body)), out);
      return;
    }
    if (!flag_.buffer.symbol) {
      flag_ =
          NewBuffer("failed", Scalar::kI32, context_.Index(1), Memory::kShared);
    }
    RaiseFlag(body);
    Emit(Surround(std::move(body)), out);
    const Expr flag =
        LoadAt(flag_.buffer.symbol, Scalar::kI32, context_.Index(0));
    Emit(Assert{Eq(flag, 0), "another thread has failed"}, out);
  }

  void RaiseFlag(Block& block) {
    Block out;
    for (Stmt& stmt : block) {
      ForEachBlock(stmt, [&](Block& inner) { RaiseFlag(inner); });
      if (auto* check = std::get_if<Assert>(&stmt)) {
        check->condition = EvaluateOnce("holds", check->condition, out);
        Store raise = StoreAt(flag_.buffer.symbol, context_.Index(0),
                              context_.Int(Scalar::kI32, 1));
        raise.combine = Op::kMax;
        raise.atomic = true;
        out.emplace_back(If{Not(check->condition), {std::move(raise)}, {}});
      }
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
  }

  // `bound` has the axes of the thread loops around. Nothing runs after a block
  // that `is_last`.
  void Visit(Block block, Axes bound, bool is_last, Block& out) {
    const size_t outer = prefix_.size();
    for (size_t i = 0; i < block.size(); ++i) {
      Stmt& stmt = block[i];
      const bool ends = is_last && i + 1 == block.size();
      if (const auto* let = std::get_if<Let>(&stmt)) {
        VisitLet(*let, out);
      } else if (auto* allocate = std::get_if<Allocate>(&stmt)) {
        Expand(*allocate, bound, std::span(block).subspan(i + 1));
        out.push_back(std::move(stmt));
      } else if (IsPhase(stmt)) {
        EmitPhase(std::move(stmt), ends, out);
      } else if (auto* branch = std::get_if<If>(&stmt)) {
        VisitIf(std::move(*branch), bound, ends, out);
      } else if (const std::optional<int> axis = ThreadAxisOf(stmt)) {
        For& loop = std::get<For>(stmt);
        loop.end = Hold(loop.var.name() + ".end", loop.end, out);
        VisitUnder(Takes(loop), std::move(loop.body), bound | 1U << *axis, ends,
                   out);
      } else {
        VisitLoop(std::get<For>(std::move(stmt)), bound, out);
      }
    }
    prefix_.resize(outer);
  }

  void VisitUnder(Expr condition, Block block, Axes bound, bool is_last,
                  Block& out) {
    const size_t outer = prefix_.size();
    if (!condition.Is(1)) {
      prefix_.push_back({Expr(), condition});
    }
    Visit(std::move(block), bound, is_last, out);
    prefix_.resize(outer);
  }

  void VisitLet(const Let& let, Block& out) {
    const bool is_loaded = let.value.Has(Expr::kHasLoad);
    const bool keeps_range = let.var.type().is_float() ||
                             let.var.range().Contains(let.value.range());
    if (IsUniform(let.value) && (!IsGuarded() || (!is_loaded && keeps_range))) {
      Emit(let, out);
      return;
    }
    varying_.insert(let.var);
    if (!is_loaded) {
      prefix_.push_back(let);
      return;
    }
    // Memory may change, so the value cannot be worked out anew in each phase.
    const Type type = let.var.type();
    const Allocate cell =
        NewBuffer(let.var.name(), type.scalar(), context_.Index(type.lanes()),
                  Memory::kRegister);
    const Expr pointer = cell.buffer.symbol;
    footprints_.AddPrivate(pointer);
    out.emplace_back(cell);
    Emit(Surround({StoreAt(pointer, context_.Index(0), let.value)}), out);
    prefix_.push_back({let.var, LoadAt(pointer, type, context_.Index(0))});
  }

  // Reads now what `e` reads.
  Expr Hold(const std::string& name, Expr e, Block& out) {
    Block lets;
    const Expr held = EvaluateOnce(name, e, lets);
    for (const Stmt& let : lets) {
      VisitLet(std::get<Let>(let), out);
    }
    return held;
  }

  // Gives each iteration of the thread loops around it a copy of its own.
  void Expand(Allocate& allocate, Axes bound, std::span<Stmt> scope) {
    if (allocate.memory != Memory::kShared || bound == 0) {
      return;
    }
    Expr offset = nest_.Rank(bound);
    for (Expr factor : allocate.factors) {
      offset = offset * factor;
    }
    MapIndices(scope, allocate.buffer.symbol, [&](Expr index) {
      return simplifier_.Simplify(Offset(index, offset));
    });
    allocate.factors.push_back(context_.Index(nest_.Count(bound)));
  }

  void VisitIf(If branch, Axes bound, bool is_last, Block& out) {
    const Expr condition = Hold("condition", branch.condition, out);
    if (IsUniform(condition)) {
      If uniform = {condition};
      Visit(std::move(branch.then_body), bound, is_last, uniform.then_body);
      Visit(std::move(branch.else_body), bound, is_last, uniform.else_body);
      out.emplace_back(std::move(uniform));
      return;
    }
    VisitUnder(condition, std::move(branch.then_body), bound,
               is_last && branch.else_body.empty(), out);
    VisitUnder(Not(condition), std::move(branch.else_body), bound, is_last,
               out);
  }

  void VisitLoop(For loop, Axes bound, Block& out) {
    loop.begin = Hold(loop.var.name() + ".begin", loop.begin, out);
    loop.end = Hold(loop.var.name() + ".end", loop.end, out);
    // Under a guard, the variable may owe its range to that.
    const bool keeps_range =
        !IsGuarded() || (loop.var.range().min <= loop.begin.range().min &&
                         loop.end.range().max - 1 <= loop.var.range().max);
    if (keeps_range && IsUniform(loop.begin) && IsUniform(loop.end)) {
      For uniform = Rebuilt(loop, loop.begin, loop.end, {});
      uniform.kind = LoopKind::kSerial;
      Visit(std::move(loop.body), bound, /*is_last=*/false, uniform.body);
      out.emplace_back(std::move(uniform));
      return;
    }
    const Expr extent = ExtentOf(loop);
    const Expr trips = Longest(loop.var.name() + ".trips", extent, bound, out);
    const Expr trip =
        context_.NewVar(loop.var.name() + ".trip", kIndexType,
                        {0, std::max<Int128>(trips.range().max - 1, 0)});
    For uniform = {trip, context_.Index(0), trips};
    loop.body.insert(loop.body.begin(), Let{loop.var, loop.begin + trip});
    VisitUnder(Lt(trip, extent), std::move(loop.body), bound, /*is_last=*/false,
               uniform.body);
    out.emplace_back(std::move(uniform));
  }

  // The greatest `extent` of any thread that gets here, or 0. Each posts its
  // own, and each reads them all.
  Expr Longest(const std::string& name, Expr extent, Axes bound, Block& out) {
    const Expr zero = context_.Index(0);
    const Expr count = context_.Index(nest_.Count(bound));
    const Allocate posts =
        NewBuffer(name, Scalar::kI64, count, Memory::kShared);
    const Allocate cell =
        NewBuffer(name, Scalar::kI64, context_.Index(1), Memory::kRegister);
    footprints_.AddPrivate(cell.buffer.symbol);
    auto post = [&](Expr value) {
      return StoreAt(posts.buffer.symbol, nest_.Rank(bound), value);
    };
    Block posting = {nest_.OnFirst(nest_.thread_axes() & ~bound,
                                   {post(zero), Surround({post(extent)})})};
    Unbind(posting);
    const Expr other =
        context_.NewVar("other", kIndexType, {0, nest_.Count(bound) - 1});
    const Expr most = LoadAt(cell.buffer.symbol, kIndexType, zero);
    out.emplace_back(posts);
    out.emplace_back(cell);
    out.emplace_back(StoreAt(cell.buffer.symbol, zero, zero));
    Emit(std::move(posting[0]), out);
    Emit(For{.var = other,
             .begin = zero,
             .end = count,
             .body = {StoreAt(
                 cell.buffer.symbol, zero,
                 Max(most, LoadAt(posts.buffer.symbol, kIndexType, other)))}},
         out);
    const Expr trips = context_.NewVar(
        name, kIndexType, {0, std::max<Int128>(extent.range().max, 0)});
    out.emplace_back(Let{trips, most});
    return trips;
  }

  const Nest& nest_;
  Context& context_;
  Simplifier simplifier_;
  Footprints footprints_;
  absl::flat_hash_set<Expr> varying_;  // The threads, and the prefix's lets.
  Prefix prefix_;
  Allocate flag_;  // Set by a thread whose check fails. Made when needed.
};

}  // namespace

void SplitIntoPhases(Nest& nest) {
  Splitter splitter(nest);
  nest.body = splitter.Run(std::move(nest.body));
}

}  // namespace heddle::gpu
