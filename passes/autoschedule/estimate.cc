#include "heddle/passes/autoschedule/estimate.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "heddle/ir/kernel.h"

namespace heddle::autoschedule {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Span kAnything = {-kInfinity, kInfinity};
// As in bounds inference, data of a wider range than this has no bound.
constexpr double kWidestData = 0x1p26;
constexpr double kTripsOverData = 16;
// An integer scalar that is in no shape is a radius, or a count of steps.
constexpr double kUsualScalar = 8;
constexpr int kMaxCallDepth = 3;
// Deeper graphs may share nodes, and are worth a memo.
constexpr int kShallow = 5;

Span RangeOf(Expr e) {
  if (e.type().is_float()) {
    return kAnything;
  }
  const auto min = static_cast<double>(e.range().min);
  const auto max = static_cast<double>(e.range().max);
  return {min < -kWidestData ? -kInfinity : min,
          max > kWidestData ? kInfinity : max};
}

Span Among(std::initializer_list<double> corners) {
  return std::ranges::any_of(corners, [](double x) { return std::isnan(x); })
             ? kAnything
             : Span{std::min(corners), std::max(corners)};
}

// Long vectors, pictures and matrices, and few batches or channels of those.
double UsualSize(size_t rank, size_t dimension) {
  if (rank <= 2) {
    return rank == 1 ? 0x1p20 : 2048;
  }
  if (dimension == 0) {
    return 4;
  }
  return rank == 3 ? 1024 : 128;
}

}  // namespace

class Estimator::Evaluation {
 public:
  Evaluation(const Estimator& estimator, const Bindings& bindings, int depth)
      : estimator_(estimator), bindings_(bindings), depth_(depth) {}

  Span Of(Expr e) {
    if (e.is_const()) {
      const double value = e.type().is_float()
                               ? e.float_value()
                               : static_cast<double>(e.int_value());
      return Among({value});
    }
    if (e.is_var()) {
      return OfVariable(e);
    }
    if (e.depth() <= kShallow) {
      return Fit(e, OfOperation(e));
    }
    if (const auto found = memo_.find(e); found != memo_.end()) {
      return found->second;
    }
    const Span span = Fit(e, OfOperation(e));
    return memo_[e] = span;
  }

 private:
  Span OfVariable(Expr var) const {
    for (const auto& [bound, span] : bindings_) {
      if (bound == var) {
        return span;
      }
    }
    const auto found = estimator_.fixed_.find(var);
    return found != estimator_.fixed_.end() ? found->second : RangeOf(var);
  }

  // What leaves an integer's range has wrapped or saturated.
  static Span Fit(Expr e, Span span) {
    if (e.type().is_float()) {
      return span;
    }
    const Span range = RangeOf(e);
    if (span.min > range.max || span.max < range.min) {
      return range;
    }
    return {std::max(std::floor(span.min), range.min),
            std::min(std::floor(span.max), range.max)};
  }

  Span OfCall(Expr call) {
    const sched::Producer* producer =
        estimator_.tree_.FindProducer(AccessSymbol(call));
    if (depth_ >= kMaxCallDepth || producer == nullptr ||
        !producer->source.updates.empty() ||
        producer->source.values.size() != 1) {
      return kAnything;
    }
    Bindings arguments;
    for (int d = 0; d < producer->rank(); ++d) {
      arguments.emplace_back(producer->source.indices[d],
                             Of(AccessIndices(call)[d]));
    }
    return Evaluation(estimator_, arguments, depth_ + 1)
        .Of(producer->source.values[0]);
  }

  Span OfOperation(Expr e) {
    switch (e.op()) {
      case Op::kCall:
        return OfCall(e);
      case Op::kCast:
      case Op::kFloor:
      case Op::kCeil:
      case Op::kRound:
        return Of(e.operand(0));
      case Op::kNeg: {
        const Span a = Of(e.operand(0));
        return {-a.max, -a.min};
      }
      case Op::kAbs: {
        const Span a = Of(e.operand(0));
        return {std::max({a.min, -a.max, 0.0}), std::max(-a.min, a.max)};
      }
      case Op::kSelect:
        return Hull(Of(e.operand(1)), Of(e.operand(2)));
      case Op::kAdd:
      case Op::kSub:
      case Op::kMul:
      case Op::kDiv:
      case Op::kMod:
      case Op::kMin:
      case Op::kMax:
      case Op::kShr:
        return OfPair(e.op(), Of(e.operand(0)), Of(e.operand(1)));
      default:
        return kAnything;
    }
  }

  static Span OfPair(Op op, Span a, Span b) {
    switch (op) {
      case Op::kAdd:
        return Among({a.min + b.min, a.max + b.max});
      case Op::kSub:
        return Among({a.min - b.max, a.max - b.min});
      case Op::kMul:
        return Among(
            {a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
      case Op::kShr:
        return OfPair(Op::kDiv, a, {std::exp2(b.min), std::exp2(b.max)});
      case Op::kDiv:
        return b.min <= 0 && b.max >= 0 ? kAnything
                                        : Among({a.min / b.min, a.min / b.max,
                                                 a.max / b.min, a.max / b.max});
      case Op::kMod:
        return b.min > 0 ? Span{0, b.max - 1} : kAnything;
      case Op::kMin:
        return {std::min(a.min, b.min), std::min(a.max, b.max)};
      default:
        return {std::max(a.min, b.min), std::max(a.max, b.max)};
    }
  }

  const Estimator& estimator_;
  const Bindings& bindings_;
  int depth_;
  ExprMap<Span> memo_;
};

Span Hull(Span a, Span b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

double Volume(const Box& box) {
  double volume = 1;
  for (const Span& span : box) {
    volume *= span.extent();
  }
  return volume;
}

Estimator::Estimator(const sched::LoopTree& tree,
                     const std::map<std::string, int64_t>& hints)
    : tree_(tree) {
  const Kernel& kernel = *tree.kernel;
  ExprMap<double> guesses;
  for (const Array& array : kernel.arrays) {
    std::vector<Expr> open = array.shape;
    std::erase_if(open, std::mem_fn(&Expr::is_const));
    for (size_t d = 0; d < open.size(); ++d) {
      const double usual = UsualSize(open.size(), d);
      // A scalar in a sum or a product is more likely a margin or a factor.
      Expr size = open[d];
      while (size.op() == Op::kCast) {
        size = size.operand(0);
      }
      double& guess = guesses.try_emplace(size, usual).first->second;
      guess = std::min(guess, usual);
    }
  }
  auto settle = [&](Expr var) {
    const auto hint = hints.find(var.name());
    double value = guesses.contains(var) ? guesses[var] : kUsualScalar;
    if (hint != hints.end()) {
      value = static_cast<double>(hint->second);
    } else if (guesses.contains(var)) {
      is_informed_ = false;
    }
    fixed_[var] = {value, value};
  };
  std::ranges::for_each(kernel.sizes, settle);
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.is_array() && parameter.symbol.type().is_integer()) {
      settle(parameter.symbol);
    }
  }
}

Span Estimator::Of(Expr e, const Bindings& bindings) const {
  return Evaluation(*this, bindings, 0).Of(e);
}

Estimator::Loop Estimator::OfLoop(Expr begin, Expr end, Expr step,
                                  const Bindings& bindings) const {
  const Span first = Of(begin, bindings);
  const Span past = Of(end, bindings);
  Loop loop = {{first.min, std::max(past.max - 1, first.min)}, kTripsOverData};
  if (first.is_bounded() && past.is_bounded()) {
    loop.trips = (past.min + past.max - first.min - first.max) / 2;
  }
  if (const Span stride = Of(step, bindings); stride.min > 1) {
    loop.trips /= stride.min;
  }
  loop.trips = std::max(std::ceil(loop.trips), 1.0);
  return loop;
}

}  // namespace heddle::autoschedule
