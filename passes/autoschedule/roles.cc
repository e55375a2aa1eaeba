#include "heddle/passes/autoschedule/roles.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/schedule/dependence.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::autoschedule {
namespace {

using Role = Axis::Role;

// Fewer terms than this do not pay for a tile of accumulators.
constexpr double kLeastTerms = 8;

bool IsWritten(const Step& step, Expr symbol) {
  return std::ranges::count(step.stage->targets, symbol, AccessSymbol) > 0;
}

// Whether each iteration has a slice of the target to itself. Such a loop can
// go anywhere, which is more than the dependence test says of it in one place.
bool OwnsSlice(const Step& step, Expr var) {
  const std::span<const Expr> indices = AccessIndices(step.target);
  for (size_t d = 0; d < indices.size(); ++d) {
    const LinearForm form = LinearForm::Of(indices[d]);
    auto is_rival = [&](const LinearForm::Term& term) {
      return term.atom != var &&
             (term.atom.Has(Expr::kTouchesMemory) ||
              std::ranges::any_of(step.axes, [&](const Axis& axis) {
                return Uses(term.atom, axis.var);
              }));
    };
    auto strays = [&](const Access& read) {
      return IsWritten(step, read.symbol()) && read.indices()[d] != indices[d];
    };
    if (form.CoefficientOf(var) != 0 &&
        std::ranges::none_of(form.terms, is_rival) &&
        std::ranges::none_of(step.work.accesses, strays)) {
      return true;
    }
  }
  return false;
}

Role RoleAlone(const Step& step, int a, bool strict) {
  const sched::Stage& stage = *step.stage;
  const Expr var = step.axes[a].var;
  if (stage.reducer && step.axes[a].index->reduces) {
    const std::optional<Op> op = sched::CombinerOf(*stage.reducer);
    return !op || sched::Commutes(*op, stage.term.type(), strict)
               ? Role::kReduction
               : Role::kSerial;
  }
  if (OwnsSlice(step, var)) {
    return Role::kFree;
  }
  const bool commutes =
      stage.combine && !ReadsItself(step) &&
      sched::Commutes(*stage.combine, step.target.type(), strict);
  return commutes && (Scatters(step) || !Uses(step.target, var))
             ? Role::kReduction
             : Role::kSerial;
}

bool IsShared(const Step& step, const sched::Loop& loop) {
  return std::ranges::any_of(loop.children, [&](const sched::Node* child) {
    if (child->is_loop) {
      return step.stage->Under(&loop) != child;
    }
    return child != step.stage &&
           child->AsStage()->kind != sched::Stage::Kind::kLet;
  });
}

}  // namespace

void FindRoles(const Graph& graph, Step& step) {
  for (int a = 0; a < step.rank(); ++a) {
    step.axes[a].role = RoleAlone(step, a, graph.model().strict);
  }
  if (step.name.empty()) {
    return;
  }
  for (int a = 0; a < step.rank(); ++a) {
    step.first = IsShared(step, *step.axes[a].loop) ? a + 1 : step.first;
  }
  int last_ordered = -1;
  for (int a = step.first; a < step.rank(); ++a) {
    Axis& axis = step.axes[a];
    if (axis.role == Role::kSerial && !axis.index->reduces &&
        Allows(graph.tree(), *axis.loop, LoopKind::kParallel)) {
      // It is free only within an iteration of the ordered loops around it.
      axis.role = Role::kFree;
      step.first = std::max(step.first, last_ordered + 1);
    }
    last_ordered = axis.is_free() ? last_ordered : a;
  }
}

bool Allows(const sched::LoopTree& tree, sched::Loop& loop, LoopKind kind) {
  const LoopKind old = std::exchange(loop.kind, kind);
  const bool conflicts =
      sched::DependenceTest(tree)
          .Find(sched::StagesIn(&loop), {loop.Depth(), loop.Depth()})
          .has_value();
  loop.kind = old;
  return !conflicts;
}

bool Scatters(const Step& step) {
  return std::ranges::any_of(AccessIndices(step.target), [](Expr index) {
    return index.Has(Expr::kTouchesMemory);
  });
}

bool ReadsItself(const Step& step) {
  return std::ranges::any_of(step.work.accesses, [&](const Access& read) {
    return IsWritten(step, read.symbol());
  });
}

std::optional<Product> FindProduct(const Graph& graph, const Step& step,
                                   int first) {
  const sched::Stage& stage = *step.stage;
  const int dense = graph.DenseDimension(AccessSymbol(step.target));
  const bool combines = stage.reducer
                            ? sched::CombinerOf(*stage.reducer).has_value()
                            : stage.combine.has_value();
  if (!combines || dense < 0 || step.name.empty() || ReadsItself(step) ||
      Scatters(step) || graph.model().lanes() == 1) {
    return std::nullopt;
  }
  auto suits = [&](int a, double least) {
    return a >= first && step.axes[a].is_free() &&
           step.axes[a].trips >= least && !step.Bounds(a);
  };
  auto has_terms = [&](const Access& access) {
    return std::any_of(step.axes.begin() + first, step.axes.end(),
                       [&](const Axis& axis) {
                         return !axis.is_free() && Uses(access.at, axis.var);
                       });
  };
  const int column = step.AxisOf(AccessIndices(step.target)[dense]);
  if (!suits(column, 8) || step.terms() < kLeastTerms) {
    return std::nullopt;
  }
  for (int row = step.rank() - 1; row >= first; --row) {
    if (row == column || !suits(row, 4)) {
      continue;
    }
    // How many factors vary along neither, the rows, the columns, and both.
    int counts[4] = {};
    for (const Access& access : step.work.accesses) {
      if (has_terms(access)) {
        ++counts[(Uses(access.at, step.axes[row].var) ? 1 : 0) +
                 (Uses(access.at, step.axes[column].var) ? 2 : 0)];
      }
    }
    if (counts[1] > 0 && counts[2] > 0 && counts[3] == 0) {
      return Product{row, column};
    }
  }
  return std::nullopt;
}

}  // namespace heddle::autoschedule
