#include "heddle/passes/loop/interior.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/loop/loops.h"

namespace heddle {
namespace {

// What a value depends on, among the things bound inside the statements.
enum Source : uint8_t {
  kData = 1,
  kLane = 2,           // A vector, thread or instruction loop's variable.
  kCopy = 4,           // An unrolled loop's.
  kAroundVectors = 8,  // A serial loop's, which is in no vector loop.
};

// What a condition decides. One that is the same all through the split loop
// sends whole runs of it down the slow path, so it has to be worth that.
enum class Role : uint8_t {
  kArm,    // Worth it if it differs between lanes.
  kGuard,  // Or between unrolled copies.
  kMask,   // Always worth it.
};

// Whether a condition is usual only if it holds at the sample point.
enum class Odds : uint8_t { kAsSampled, kLikely };

// How many vectors a row must hold for most of them to stay in it.
constexpr int64_t kVectorsPerRow = 4;

class InteriorFinder {
 public:
  InteriorFinder(Expr var, const ShortLoops& short_loops,
                 Simplifier& simplifier, SamplePoint& sample)
      : var_(var),
        short_loops_(short_loops),
        simplifier_(simplifier),
        sample_(sample) {}

  Interior Find(std::span<const Stmt> statements) && {
    const Simplifier::Scope scope(simplifier_);
    interior_.body = Copy(statements);
    return std::move(interior_);
  }

 private:
  Block Copy(std::span<const Stmt> statements) {
    Block out;
    for (const Stmt& stmt : statements) {
      if (const auto* loop = std::get_if<For>(&stmt)) {
        out.push_back(CopyFor(*loop));
      } else if (const auto* branch = std::get_if<If>(&stmt)) {
        out.push_back(CopyIf(*branch));
      } else {
        out.push_back(CopyLeaf(stmt));
      }
    }
    return out;
  }

  Stmt CopyLeaf(Stmt stmt) {
    if (auto* store = std::get_if<Store>(&stmt)) {
      store->mask = Resolve(store->mask, Role::kMask);
    }
    if (auto* check = std::get_if<Assert>(&stmt)) {
      check->condition = ResolveCheck(check->condition, true);
      return stmt;
    }
    ForEachExpr(stmt, [&](Expr& e) { e = Resolve(e, Role::kArm); });
    if (const auto* let = std::get_if<Let>(&stmt)) {
      const Type type = let->var.type();
      const bool tracked = !type.is_vector() &&
                           (type.is_integer() || type.is_bool()) &&
                           (SourcesOf(let->value) & kData) == 0;
      const Expr value = tracked ? Cast(Scalar::kI64, let->value) : Expr();
      Bind(let->var, {value, value}, tracked ? SourcesOf(let->value) : kData);
      sample_.Bind(*let);
      lane_lets_.erase(let->var);
      if (tracked && (SourcesOf(let->value) & kLane) != 0) {
        const Expr expanded = Substitute(let->value, lane_lets_);
        lane_lets_[let->var] = expanded;
      }
    }
    return stmt;
  }

  If CopyIf(const If& branch) {
    const Expr condition = Resolve(branch.condition, Role::kGuard);
    If copy = {condition, {}, {}};
    if (!condition.Is(0)) {
      copy.then_body = Copy(branch.then_body);
    }
    if (!condition.Is(1)) {
      copy.else_body = Copy(branch.else_body);
    }
    return copy;
  }

  For CopyFor(const For& loop) {
    For copy = Rebuilt(loop, loop.begin, loop.end, {});
    const bool is_vector = loop.kind == LoopKind::kVector;
    const bool freed_work = interior_.frees_work;
    const bool full =
        (HasMaxExtent(loop) || IsOnThreads(loop)) && RequireFull(loop);
    if (IsOnThreads(loop)) {
      interior_.frees_work = freed_work;
    }
    copy.begin = Resolve(loop.begin, Role::kArm);
    copy.end = full ? copy.begin + short_loops_.at(&loop)
                    : Resolve(loop.end, Role::kArm);
    HoldToMaxExtent(copy);
    interior_.fills_vectors |= full && is_vector;

    int sources = SourcesOf(copy.begin) | SourcesOf(copy.end);
    const bool was_in_instruction = in_instruction_;
    in_instruction_ |= IsInstruction(loop);
    // A block's threads go in step, as lanes do.
    if (is_vector || IsOnThreads(loop) || in_instruction_) {
      sources |= kLane;
    } else if (loop.kind == LoopKind::kUnrolled) {
      sources |= kCopy;
    } else if (vector_ == nullptr) {
      sources |= kAroundVectors;
    }
    const Expr last = copy.end - 1;
    const bool tracked = (sources & kData) == 0 && !last.may_wrap();
    Bind(loop.var, tracked ? Interval{copy.begin, last} : Interval{}, sources);
    sample_.Bind(copy);
    const For* const outer = vector_;
    vector_ = is_vector ? &copy : outer;
    copy.body = Copy(loop.body);
    vector_ = outer;
    in_instruction_ = was_in_instruction;
    return copy;
  }

  // Returns whether a loop that may be cut short is now known not to be.
  bool RequireFull(const For& loop) {
    const Expr extent = loop.end - loop.begin;
    if (!short_loops_.contains(&loop) || extent.may_wrap() ||
        (SourcesOf(extent) & kData) != 0 ||
        simplifier_.Simplify(extent).is_const()) {
      return false;
    }
    const Expr full = Le(short_loops_.at(&loop), extent);
    return Require(
        full, Role::kMask,
        SourcesOf(extent) | (loop.kind == LoopKind::kVector ? kLane : 0));
  }

  void Bind(Expr var, Interval interval, int sources) {
    // What was worked out for an earlier binding is void.
    if (!intervals_.insert_or_assign(var, interval).second) {
      bounds_.reset();
      sources_.clear();
      for (ExprMap<Expr>& memo : resolved_) {
        memo.clear();
      }
    }
    var_sources_[var] = sources;
  }

  int SourcesOf(Expr e) {
    if (e.Has(Expr::kHasLoad)) {
      return kData;
    }
    if (e.operands().empty()) {
      const auto found = var_sources_.find(e);
      return found == var_sources_.end() ? 0 : found->second;
    }
    if (const auto found = sources_.find(e); found != sources_.end()) {
      return found->second;
    }
    int sources = 0;
    for (Expr operand : e.operands()) {
      sources |= SourcesOf(operand);
    }
    return sources_[e] = sources;
  }

  // `e` as it is on the usual path.
  Expr Resolve(Expr e, Role role) {
    if (e.operands().empty()) {
      return e;
    }
    const bool passes_role =
        IsComparison(e) || (Op::kAnd <= e.op() && e.op() <= Op::kNot);
    role = passes_role ? role : Role::kArm;
    ExprMap<Expr>& memo = resolved_[static_cast<int>(role)];
    if (const auto found = memo.find(e); found != memo.end()) {
      return found->second;
    }
    const Expr result = ResolveNode(e, role);
    return memo[e] = result;
  }

  // The same for a part of an assertion, which passes if `e` is `truth`. That
  // is the usual path even if the sample point, with its made-up sizes, fails
  // it or cannot tell.
  Expr ResolveCheck(Expr e, bool truth) {
    if (e.op() == Op::kNot) {
      return Not(ResolveCheck(e.operand(0), !truth));
    }
    if (e.type().is_vector()) {
      return e;
    }
    if (e.op() == (truth ? Op::kAnd : Op::kOr)) {
      return MapOperands(e, [&](Expr x) { return ResolveCheck(x, truth); });
    }
    const std::optional<int64_t> sampled = sample_.ValueOf(e);
    const int sources = SourcesOf(e);
    if (sampled != (truth ? 1 : 0) && (sources & kData) == 0 &&
        Require(truth ? e : Not(e), Role::kArm, sources, Odds::kLikely)) {
      return e.context().Bool(truth);
    }
    return sampled == (truth ? 0 : 1) ? e : Resolve(e, Role::kArm);
  }

  Expr ResolveNode(Expr e, Role role) {
    if (e.type().is_vector()) {
      return e;
    }
    switch (e.op()) {
      case Op::kAnd:
      case Op::kOr: {
        const Expr a = Resolve(e.operand(0), role);
        if (a.Is(e.op() == Op::kAnd ? 0 : 1)) {
          return a;
        }
        const Expr b = Resolve(e.operand(1), role);
        return e.op() == Op::kAnd ? And(a, b) : Or(a, b);
      }
      case Op::kNot:
        return Not(Resolve(e.operand(0), role));
      case Op::kSelect: {
        const Expr condition = Resolve(e.operand(0), Role::kArm);
        if (condition.is_const()) {
          return Resolve(e.operand(condition.Is(1) ? 1 : 2), Role::kArm);
        }
        break;
      }
      case Op::kLoad: {
        std::vector<Expr> indices;
        for (Expr index : LoadIndices(e)) {
          indices.push_back(Resolve(index, Role::kArm));
        }
        return Load(LoadSymbol(e), e.type().scalar(), indices,
                    Resolve(LoadMask(e), Role::kMask));
      }
      default:
        break;
    }
    e = MapOperands(e, [&](Expr x) { return Resolve(x, Role::kArm); });
    return (SourcesOf(e) & kData) == 0 ? TakeUsualArm(e, role) : e;
  }

  Expr TakeUsualArm(Expr e, Role role) {
    if (ComparesIntegers(e)) {
      const std::optional<bool> truth = Decide(e, role);
      return truth ? e.context().Bool(*truth) : e;
    }
    if (!e.type().is_integer()) {
      return e;
    }
    const Expr a = e.operand(0);
    const Expr b = e.operands().back();
    switch (e.op()) {
      case Op::kMin:
      case Op::kMax: {
        // Where the arms are equal, either will do.
        const std::optional<int64_t> a_first = sample_.ValueOf(Le(a, b));
        if (!a_first || !Require(*a_first != 0 ? Le(a, b) : Le(b, a), role)) {
          return e;
        }
        return (*a_first != 0) == (e.op() == Op::kMin) ? a : b;
      }
      case Op::kAbs:
      case Op::kMod: {
        const Expr not_negative = Le(0, a);
        const Expr plain =
            e.op() == Op::kAbs ? not_negative : And(not_negative, Lt(a, b));
        if (sample_.ValueOf(plain) == 1 && Require(plain, role)) {
          return a;
        }
        return e.op() == Op::kMod ? StayInRow(e) : e;
      }
      case Op::kDiv:
        return StayInRow(e);
      default:
        return e;
    }
  }

  // A vector of a fused loop seldom spans two rows. In one, the quotient `e` is
  // the first lane's, and the remainder `e` counts up from the first lane's.
  Expr StayInRow(Expr e) {
    const Expr width = e.operand(1);
    if (vector_ == nullptr || e.type() != kIndexType ||
        (SourcesOf(width) & kLane) != 0) {
      return e;
    }
    const Expr dividend = Substitute(e.operand(0), lane_lets_);
    const LinearForm form = LinearForm::Of(dividend);
    const int64_t stride = form.CoefficientOf(vector_->var);
    const Expr rest = form.Without(vector_->var).ToExpr(e.context());
    if (stride <= 0 || Uses(rest, vector_->var) ||
        sample_.ValueOf(width).value_or(0) <
            Int128{stride} * vector_->max_extent * kVectorsPerRow) {
      return e;
    }
    const Expr base = Substitute(dividend, vector_->var, vector_->begin);
    const Expr lane = vector_->var - vector_->begin;
    const Expr offset = lane * stride;
    const Expr column = base % width + offset;
    const int sources = SourcesOf(base) | SourcesOf(width);
    if (lane.may_wrap() || offset.may_wrap() || column.may_wrap() ||
        !Require(Lt(column, width), Role::kArm, sources | kLane,
                 sources == 0 ? Odds::kLikely : Odds::kAsSampled)) {
      return e;
    }
    return e.op() == Op::kMod ? column : base / width;
  }

  std::optional<bool> Decide(Expr comparison, Role role) {
    std::optional<int64_t> usual = sample_.ValueOf(comparison);
    if (!usual && role == Role::kMask) {
      usual = 1;
    }
    if (usual && Require(*usual != 0 ? comparison : Not(comparison), role)) {
      return *usual != 0;
    }
    return std::nullopt;
  }

  bool Require(Expr condition, Role role) {
    return Require(condition, role, SourcesOf(condition));
  }

  // Narrows the interior to where `condition` holds at every inner iteration,
  // if that is possible and worth it.
  bool Require(Expr condition, Role role, int sources,
               Odds odds = Odds::kAsSampled) {
    if (!bounds_) {
      bounds_.emplace(simplifier_, [this](Expr leaf) {
        const auto found = intervals_.find(leaf);
        return found == intervals_.end() ? std::nullopt
                                         : std::optional(found->second);
      });
    }
    const Expr always = bounds_->Always(condition);
    if (always.Is(1)) {
      return true;
    }
    if (always.Is(0) ||
        (odds == Odds::kAsSampled && sample_.ValueOf(always) == 0)) {
      interior_.has_inner_border |=
          (sources & kLane) != 0 && (sources & kAroundVectors) != 0;
      return false;
    }
    std::optional<Iterations> solved =
        var_ ? SolveFor(var_, always,
                        [&](Expr e) { return sample_.ValueOf(e) == 1; })
             : Iterations{.conditions = {always}};
    if (!solved) {
      if ((sources & kLane) == 0) {
        return false;
      }
      interior_.is_scattered = true;
      solved = Iterations{.conditions = {always}};
    }
    const bool invariant = solved->begins.empty() && solved->ends.empty();
    const int worth = role == Role::kArm ? kLane : kLane | kCopy;
    if (invariant && role != Role::kMask && (sources & worth) == 0) {
      return false;
    }
    auto add = [](std::vector<Expr>& to, const std::vector<Expr>& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    add(interior_.iterations.begins, solved->begins);
    add(interior_.iterations.ends, solved->ends);
    add(interior_.iterations.conditions, solved->conditions);
    interior_.frees_work = true;
    simplifier_.Assume(always);
    return true;
  }

  Expr var_;
  const ShortLoops& short_loops_;
  Simplifier& simplifier_;
  SamplePoint& sample_;
  Interior interior_;
  const For* vector_ = nullptr;  // The innermost vector loop, as copied.
  bool in_instruction_ = false;

  // Of the variables that the statements bind.
  ExprMap<Interval> intervals_;
  ExprMap<int> var_sources_;
  ExprMap<Expr> lane_lets_;  // Written out, for those that differ by lane.

  std::optional<Bounds> bounds_;
  ExprMap<int> sources_;
  ExprMap<Expr> resolved_[3];  // By role.
};

// Whether there is any choice to resolve, besides a thread loop's tail.
bool HasChoice(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt);
  bool found = loop != nullptr && !IsOnThreads(*loop);
  if (loop == nullptr) {
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        const Op op = e.op();
        found = found || IsComparison(e) ||
                (e.type().is_integer() &&
                 (op == Op::kMin || op == Op::kMax || op == Op::kAbs ||
                  op == Op::kMod || op == Op::kDiv));
        return !found;
      });
    });
  }
  ForEachBlock(stmt, [&](const Block& inner) {
    found = found || std::ranges::any_of(inner, HasChoice);
  });
  return found;
}

}  // namespace

Interior FindInterior(std::span<const Stmt> statements, Expr var,
                      const ShortLoops& short_loops, Simplifier& simplifier,
                      SamplePoint& sample) {
  if (std::ranges::none_of(statements, HasChoice)) {
    return {.body = {statements.begin(), statements.end()}};
  }
  return InteriorFinder(var, short_loops, simplifier, sample).Find(statements);
}

}  // namespace heddle
