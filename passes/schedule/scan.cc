#include "heddle/passes/schedule/scan.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/floor_division.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/counts.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/simplifier.h"

namespace heddle::sched {
namespace {

constexpr size_t kMaxRows = 256;
constexpr int kMaxSplits = 4;

// `form >= 0`.
struct Row {
  LinearForm form;
  uint64_t parents = 0;  // The given rows that it was derived from.
  bool given = false;
};

bool HidesInAtom(const LinearForm& form, Expr var) {
  return std::ranges::any_of(form.terms, [&](const LinearForm::Term& term) {
    return term.atom != var && Uses(term.atom, var);
  });
}

// Whether the form, as an expression, is sure not to wrap.
bool IsExact(const LinearForm& form) {
  Int128 reach = form.constant < 0 ? -Int128{form.constant} : form.constant;
  for (const auto& [atom, coefficient] : form.terms) {
    if (std::abs(coefficient) > int64_t{1} << 50) {
      return false;
    }
    reach +=
        std::max(-atom.range().min, atom.range().max) * std::abs(coefficient);
  }
  return reach < Int128{1} << 62;
}

class System {
 public:
  System(Context& context, std::span<const Expr> constraints,
         Effort effort = Effort::kLinear)
      : context_(context), effort_(effort) {
    for (Expr constraint : constraints) {
      Add({.form = LinearForm::Of(constraint),
           .parents = uint64_t{1} << (rows_.size() % 64),
           .given = true});
    }
    DropImplied();
  }

  // Takes out the rows that mention `var`, and leaves their consequences. Given
  // rows that are not linear in it become guards.
  LoopBounds Eliminate(Expr var) {
    std::vector<Row> lower;
    std::vector<Row> upper;
    std::vector<Row> hiding;
    std::vector<Row> rows = std::exchange(rows_, {});
    for (Row& row : rows) {
      for (Row& part : Expose(std::move(row), var, kMaxSplits)) {
        const int64_t coefficient = part.form.CoefficientOf(var);
        if (HidesInAtom(part.form, var)) {
          Discard(part);
          hiding.push_back(std::move(part));
        } else if (coefficient == 0) {
          Add(std::move(part));
        } else {
          (coefficient > 0 ? lower : upper).push_back(std::move(part));
        }
      }
    }
    ++eliminated_;
    for (const Row& low : lower) {
      for (const Row& high : upper) {
        Derive(low, high, var);
      }
    }
    LoopBounds bounds;
    for (const Row& row : lower) {
      const Expr begin = Limit(row.form, var);
      bounds.begin = bounds.begin ? Max(bounds.begin, begin) : begin;
    }
    for (const Row& row : upper) {
      const Expr end = Limit(row.form, var);
      bounds.end = bounds.end ? Min(bounds.end, end) : end;
    }
    Weaken(hiding, var, {bounds.begin, bounds.end ? bounds.end - 1 : Expr()});
    return bounds;
  }

  // Takes out the rows that mention the let `var`; given ones as guards.
  void Withdraw(Expr var, Interval values) {
    std::vector<Row> withdrawn;
    std::erase_if(rows_, [&](const Row& row) {
      const bool found =
          row.form.CoefficientOf(var) != 0 || HidesInAtom(row.form, var);
      if (found) {
        Discard(row);
        withdrawn.push_back(row);
      }
      return found;
    });
    Weaken(withdrawn, var, values);
  }

  std::vector<Expr> Constraints() const {
    std::vector<Expr> constraints;
    constraints.reserve(rows_.size());
    for (const Row& row : rows_) {
      constraints.push_back(row.form.ToExpr(context_));
    }
    return constraints;
  }

  std::vector<Expr> Guards() && {
    for (const Row& row : rows_) {
      Discard(row);
    }
    std::ranges::reverse(guards_);
    return std::move(guards_);
  }

 private:
  void Add(Row row) {
    int64_t divisor = 0;
    for (const auto& term : row.form.terms) {
      divisor = std::gcd(divisor, term.coefficient);
    }
    if (divisor == 0 && row.form.constant >= 0) {
      return;
    }
    if (divisor > 1) {
      for (auto& term : row.form.terms) {
        term.coefficient /= divisor;
      }
      row.form.constant =
          static_cast<int64_t>(FloorQuotient(row.form.constant, divisor));
    }
    for (Row& other : rows_) {
      if (other.form.terms == row.form.terms) {
        other.form.constant = std::min(other.form.constant, row.form.constant);
        other.parents &= row.parents;
        other.given = other.given || row.given;
        return;
      }
    }
    rows_.push_back(std::move(row));
  }

  // Drops the rows of several terms that follow from the rows of one, such as
  // 8 * xo + xi >= 0.
  void DropImplied() {
    ExprMap<int64_t> least[2];  // Of an atom, and of its negation.
    for (const Row& row : rows_) {
      if (row.form.terms.size() == 1) {
        const auto& [atom, coefficient] = row.form.terms[0];
        least[coefficient < 0 ? 1 : 0][atom] = -row.form.constant;
      }
    }
    std::erase_if(rows_, [&](const Row& row) {
      Int128 total = row.form.constant;
      for (const auto& [atom, coefficient] : row.form.terms) {
        const ExprMap<int64_t>& known = least[coefficient < 0 ? 1 : 0];
        const auto found = known.find(atom);
        if (found == known.end()) {
          return false;
        }
        total += Int128{found->second} * std::abs(coefficient);
      }
      return row.form.terms.size() > 1 && total >= 0;
    });
  }

  // Equivalent rows in which `var` stands outside a quotient, min or max.
  static std::vector<Row> Expose(Row row, Expr var, int depth) {
    for (const auto& [atom, coefficient] : row.form.terms) {
      if (depth == 0 || atom == var || !Uses(atom, var)) {
        continue;
      }
      const LinearForm rest = row.form.Without(atom);
      std::vector<std::optional<LinearForm>> forms;
      if (atom.op() == (coefficient > 0 ? Op::kMin : Op::kMax)) {
        for (Expr arm : atom.operands()) {
          forms.push_back(
              LinearForm::Combine(1, rest, coefficient, LinearForm::Of(arm)));
        }
      } else if (atom.op() == Op::kDiv && std::abs(coefficient) == 1 &&
                 atom.operand(1).is_const() &&
                 atom.operand(1).int_value() > 0) {
        const int64_t divisor = atom.operand(1).int_value();
        std::optional<LinearForm>& form =
            forms.emplace_back(LinearForm::Combine(
                divisor, rest, coefficient, LinearForm::Of(atom.operand(0))));
        if (form && coefficient < 0 && IsExact(*form)) {
          form->constant += divisor - 1;
        }
      }
      std::vector<Row> rows;
      for (const std::optional<LinearForm>& form : forms) {
        if (!form || !IsExact(*form)) {
          return {std::move(row)};
        }
        for (Row& part :
             Expose({*form, row.parents, row.given}, var, depth - 1)) {
          rows.push_back(std::move(part));
        }
      }
      if (!rows.empty()) {
        return rows;
      }
    }
    return {std::move(row)};
  }

  void Derive(const Row& low, const Row& high, Expr var) {
    const uint64_t parents = low.parents | high.parents;
    // Chernikov: with more parents than this, it follows from other rows.
    if (std::popcount(parents) > eliminated_ + 1 || rows_.size() >= kMaxRows) {
      return;
    }
    const int64_t a = low.form.CoefficientOf(var);
    const int64_t b = -high.form.CoefficientOf(var);
    const int64_t common = std::gcd(a, b);
    const std::optional<LinearForm> form =
        LinearForm::Combine(b / common, low.form, a / common, high.form);
    if (form && IsExact(*form)) {
      Add({.form = *form, .parents = parents});
    }
  }

  // Adds what `rows` imply wherever in `values` the variable lies.
  void Weaken(std::span<const Row> rows, Expr var, Interval values) {
    if (effort_ == Effort::kLinear || rows.empty()) {
      return;
    }
    Simplifier simplifier(context_);
    ExprMap<Interval> intervals = {{var, values}};
    Bounds bounds(simplifier, [&](Expr leaf) {
      const auto found = intervals.find(leaf);
      return found != intervals.end() ? std::optional(found->second)
                                      : std::nullopt;
    });
    auto vary = [&](const Interval& interval) {
      const Expr count =
          context_.NewVar("count", kIndexType,
                          {interval.min.range().min, interval.max.range().max});
      intervals[count] = interval;
      return count;
    };
    for (const Row& row : rows) {
      const Expr greatest =
          bounds.Of(RelaxCounts(row.form.ToExpr(context_), bounds, vary)).max;
      if (greatest && IsExact(LinearForm::Of(greatest))) {
        Add({.form = LinearForm::Of(greatest), .parents = row.parents});
      }
    }
  }

  // The first value that the row allows `var`, or the one after the last.
  Expr Limit(const LinearForm& form, Expr var) const {
    const int64_t coefficient = form.CoefficientOf(var);
    LinearForm rest = form.Without(var);
    if (coefficient > 0) {
      for (auto& term : rest.terms) {
        term.coefficient = -term.coefficient;
      }
      rest.constant = -rest.constant - 1;
    }
    const int64_t divisor = std::abs(coefficient);
    rest.constant += divisor;
    if (rest.terms.empty()) {
      return context_.Index(
          static_cast<int64_t>(FloorQuotient(rest.constant, divisor)));
    }
    const Expr limit = rest.ToExpr(context_);
    return divisor == 1 ? limit : limit / divisor;
  }

  void Discard(const Row& row) {
    if (row.given) {
      guards_.push_back(Le(0, row.form.ToExpr(context_)));
    }
  }

  Context& context_;
  Effort effort_;
  std::vector<Row> rows_;
  std::vector<Expr> guards_;
  int eliminated_ = 0;
};

// Adds `condition` to `constraints` if it is a comparison that can be one.
bool AddComparison(Expr condition, std::vector<Expr>& constraints) {
  if (condition.op() == Op::kEq) {
    const Expr a = condition.operand(0);
    const Expr b = condition.operand(1);
    return AddComparison(Le(a, b), constraints) &&
           AddComparison(Le(b, a), constraints);
  }
  const bool negated = condition.op() == Op::kNot;
  const Expr test = negated ? condition.operand(0) : condition;
  if ((test.op() != Op::kLt && test.op() != Op::kLe) ||
      test.operand(0).type() != kIndexType) {
    return false;
  }
  const Expr gap =
      test.operand(negated ? 0 : 1) - test.operand(negated ? 1 : 0);
  if (gap.may_wrap() || !IsExact(LinearForm::Of(gap))) {
    return false;
  }
  constraints.push_back((test.op() == Op::kLt) != negated ? gap - 1 : gap);
  return true;
}

// What a let lies within whatever it reads, as `min(n[i], W)` does `W`. Only
// sizes count as fixed, so that to inline a func into it loses no bound.
Interval ValuesOf(const LoopTree& tree, const Stage& let) {
  if (let.symbol.type() != kIndexType) {
    return {};
  }
  Simplifier simplifier(tree.context());
  return Bounds(simplifier,
                [&](Expr leaf) {
                  return std::ranges::count(tree.kernel->sizes, leaf) != 0
                             ? std::nullopt
                             : std::optional(Interval());
                })
      .Of(let.values[0]);
}

}  // namespace

Scan ScanLoops(const LoopTree& tree, std::vector<Loop*> loops,
               std::span<const Expr> constraints) {
  std::vector<Stage*> lets;
  if (!tree.lets.empty()) {
    for (Expr constraint : constraints) {
      for (Expr var : FreeVars(constraint)) {
        if (const auto let = tree.lets.find(var); let != tree.lets.end()) {
          lets.push_back(let->second);
        }
      }
    }
  }
  Scan scan = {.loops = std::move(loops)};
  scan.bounds.resize(scan.loops.size());
  for (Effort effort : {Effort::kLinear, Effort::kIntervals}) {
    System system(tree.context(), constraints, effort);
    for (size_t depth = scan.loops.size(); depth-- > 0;) {
      for (Stage* let : lets) {
        if (let->Under(scan.loops[depth]) != nullptr) {
          system.Withdraw(let->symbol, effort == Effort::kIntervals
                                           ? ValuesOf(tree, *let)
                                           : Interval());
        }
      }
      scan.bounds[depth] = system.Eliminate(scan.loops[depth]->var);
    }
    scan.guards = std::move(system).Guards();
    if (std::ranges::all_of(scan.bounds, [](const LoopBounds& bounds) {
          return bounds.is_bounded() && !bounds.is_endless();
        })) {
      break;
    }
  }
  return scan;
}

LoopBounds StageScan::Of(const Loop* loop) const {
  for (const Scan* scan : {&terms, &points}) {
    const auto found = std::ranges::find(scan->loops, loop);
    if (found != scan->loops.end()) {
      return scan->bounds[found - scan->loops.begin()];
    }
  }
  return {};
}

StageScan ScanStage(const LoopTree& tree, const Stage& stage, bool guarded) {
  // Returns the constraints, and leaves in `rest` the guards that are none.
  auto gather = [&](const Points& points, std::vector<Expr>& rest) {
    std::vector<Expr> constraints = points.bounds;
    for (Expr guard : guarded ? points.guards : std::vector<Expr>()) {
      guard = stage.InLoops(guard);
      if (!AddComparison(guard, constraints)) {
        rest.push_back(guard);
      }
    }
    return constraints;
  };
  std::vector<Loop*> pure;
  std::vector<Loop*> inner;
  for (Loop* loop : stage.Loops()) {
    if (stage.Reduces(loop) || !inner.empty()) {
      inner.push_back(loop);
    }
    if (!stage.Reduces(loop)) {
      pure.push_back(loop);
    }
  }

  StageScan scan;
  std::vector<Expr> guards;
  const std::vector<Expr> constraints = gather(stage.points, guards);
  // A let inside the reduction is not there for its start and finish.
  auto needs_inner_let = [&](Expr e) {
    return OutsideReduction(tree, stage, e) != e;
  };
  std::vector<Expr> usable;
  for (Expr constraint : constraints) {
    if (needs_inner_let(constraint)) {
      guards.push_back(Le(0, constraint));
    } else {
      usable.push_back(constraint);
    }
  }
  scan.points = ScanLoops(tree, pure, usable);
  scan.points.guards.insert(scan.points.guards.end(), guards.begin(),
                            guards.end());
  if (inner.empty()) {
    return scan;
  }

  guards.clear();
  std::vector<Expr> term_constraints = gather(stage.terms, guards);
  for (Expr constraint : constraints) {
    if (std::ranges::any_of(
            inner, [&](Loop* loop) { return Uses(constraint, loop->var); })) {
      term_constraints.push_back(constraint);
    }
  }
  scan.terms = ScanLoops(tree, inner, term_constraints);
  scan.terms.guards.insert(scan.terms.guards.end(), guards.begin(),
                           guards.end());
  return scan;
}

std::vector<Expr> Project(std::span<const Expr> constraints,
                          std::span<const Expr> vars, Effort effort) {
  if (constraints.empty()) {
    return {};
  }
  System system(constraints[0].context(), constraints, effort);
  for (size_t i = vars.size(); i-- > 0;) {
    system.Eliminate(vars[i]);
  }
  return system.Constraints();
}

LoopBounds BoundsFrom(std::span<const Expr> constraints, Expr var) {
  return System(var.context(), constraints).Eliminate(var);
}

LoopBounds Hull(const LoopBounds& a, const LoopBounds& b) {
  return {a.begin == b.begin ? a.begin : Min(a.begin, b.begin),
          a.end == b.end ? a.end : Max(a.end, b.end)};
}

}  // namespace heddle::sched
