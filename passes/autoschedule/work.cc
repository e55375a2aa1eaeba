#include "heddle/passes/autoschedule/work.h"

#include <algorithm>
#include <span>
#include <vector>

#include "heddle/ir/kernel.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle::autoschedule {
namespace {

double CostOf(Expr e) {
  const bool is_float = e.type().is_float();
  switch (e.op()) {
    case Op::kConst:
    case Op::kVar:
    case Op::kCast:
      return 0;
    case Op::kMul:  // It often fuses with an addition.
      return is_float ? 0.5 : 1;
    case Op::kDiv:
    case Op::kMod:
    case Op::kFloorDiv:
      return is_float || e.operand(1).is_const() ? 4 : 60;
    case Op::kSqrt:
    case Op::kRsqrt:
      return 6;
    case Op::kExp:
    case Op::kLog:
    case Op::kSin:
    case Op::kCos:
    case Op::kTanh:
    case Op::kErf:
      return 20;
    case Op::kPow:
      return 50;
    default:
      return 1;
  }
}

class Counter {
 public:
  Counter(const Bindings& bindings, Estimator& estimator, Work& work)
      : bindings_(bindings), estimator_(estimator), work_(work) {}

  void Visit(Expr e, double repeats, bool is_index) {
    if (e.is_const() || e.is_var() || !seen_.insert(e).second) {
      return;
    }
    ++work_.size;
    if (e.Has(Expr::kTouchesMemory) && e.type() != kIndexType) {
      work_.widest_bytes = std::max(work_.widest_bytes, e.type().bytes());
    }
    if (e.op() == Op::kRead || e.op() == Op::kCall) {
      work_.Add({Canonical(e), repeats});
      for (Expr index : AccessIndices(e)) {
        Visit(index, repeats, true);
      }
    } else if (e.op() == Op::kReduce) {
      VisitReduction(Reduction::Of(e), repeats);
    } else {
      // Plain addresses become strides, and borders leave the interior.
      const double cost = CostOf(e);
      if (!is_index || e.Has(Expr::kTouchesMemory) ||
          (cost > 4 && e.op() != Op::kMod)) {
        work_.operations += cost * repeats;
      }
      for (Expr operand : e.operands()) {
        Visit(operand, repeats, is_index);
      }
    }
  }

 private:
  void VisitReduction(const Reduction& reduction, double repeats) {
    for (const Range& range : reduction.ranges) {
      Visit(range.begin, repeats, true);
      Visit(range.end, repeats, true);
      Visit(range.step, repeats, true);
      const Estimator::Loop loop =
          estimator_.OfLoop(range.begin, range.end, range.step, bindings_);
      estimator_.Fix(range.index, loop.span);
      repeats *= loop.trips;
    }
    work_.operations += repeats;
    Visit(reduction.where, repeats, false);
    Visit(reduction.body, repeats, false);
  }

  const Bindings& bindings_;
  Estimator& estimator_;
  Work& work_;
  absl::flat_hash_set<Expr> seen_;
};

}  // namespace

bool Work::Add(const Access& access) {
  if (!known.insert(access.at).second) {
    return false;
  }
  accesses.push_back(access);
  return true;
}

void Count(std::span<const Expr> roots, const Bindings& bindings,
           Estimator& estimator, Work& work) {
  Counter counter(bindings, estimator, work);
  for (Expr root : roots) {
    counter.Visit(root, 1, false);
  }
}

Expr Canonical(Expr access) {
  std::vector<Expr> operands = {AccessSymbol(access)};
  for (Expr index : AccessIndices(access)) {
    operands.push_back(
        index.is_var() ? index
                       : LinearForm::Of(index, LinearForm::Reading::kModular)
                             .ToExpr(access.context()));
  }
  return access.context().Make(access.op(), access.type(), operands);
}

}  // namespace heddle::autoschedule
