#include "heddle/passes/autoschedule/stride.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"

namespace heddle::autoschedule {
namespace {

constexpr double kLongestShort = 4;
constexpr double kMostTinyTrips = 4;
constexpr int kMaxDepth = 12;

// How fast `e` grows with `var`, away from borders. None if that is irregular.
std::optional<double> Slope(Expr e, Expr var, int depth = 0) {
  if (e == var || !Uses(e, var)) {
    return e == var ? 1 : 0;
  }
  if (depth > kMaxDepth || e.op() == Op::kRead || e.op() == Op::kCall) {
    return std::nullopt;
  }
  const int first = e.op() == Op::kSelect ? 1 : 0;
  const std::optional<double> a = Slope(e.operand(first), var, depth + 1);
  if (e.operands().size() == 1) {
    return a && e.op() == Op::kNeg ? -*a : a;
  }
  const Expr right = e.operand(first + 1);
  const std::optional<double> b = Slope(right, var, depth + 1);
  if (!a || !b || e.type().is_float()) {
    return std::nullopt;
  }
  auto number = [](Expr c) { return static_cast<double>(c.int_value()); };
  switch (e.op()) {
    case Op::kAdd:
      return *a + *b;
    case Op::kSub:
      return *a - *b;
    case Op::kMin:
    case Op::kMax:
    case Op::kSelect:
    case Op::kMod:
      return *a != 0 ? a : b;
    case Op::kMul:
      if (right.is_const() || e.operand(0).is_const()) {
        return right.is_const() ? *a * number(right)
                                : *b * number(e.operand(0));
      }
      return std::nullopt;
    case Op::kDiv:
      return right.is_const() && !right.Is(0)
                 ? std::optional(*a / number(right))
                 : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

int ChannelsOf(const Graph& graph, Expr symbol) {
  constexpr double kLeastPixels = 1024;
  if (graph.tree().FindArray(symbol) == nullptr) {
    return 0;
  }
  const Box box = graph.BoxOf(symbol);
  const double last = box.empty() ? 0 : box.back().extent();
  return last >= 2 && last <= kLongestShort &&
                 Volume(box) >= kLeastPixels * last
             ? static_cast<int>(last)
             : 0;
}

Stride StrideOf(const Graph& graph, Expr access, Expr var) {
  const Expr symbol = AccessSymbol(access);
  const std::span<const Expr> indices = AccessIndices(access);
  Stride stride = Stride::kNone;
  for (int d = 0; d < std::ssize(indices); ++d) {
    const std::optional<double> slope = Slope(indices[d], var);
    if (!slope) {
      return Stride::kIrregular;
    }
    const double step = std::abs(*slope);
    if (step == 0) {
      continue;
    }
    Stride own = Stride::kLong;
    if (d == graph.DenseDimension(symbol)) {
      own = step <= kLongestShort ? Stride::kShort : own;
      own = step == 1 ? Stride::kUnit : own;
    } else if (step == 1 && d + 2 == std::ssize(indices) &&
               ChannelsOf(graph, symbol) > 0) {
      own = Stride::kShort;
    }
    stride = std::max(stride, own);
  }
  return stride;
}

double LoadCost(const Model& model, Stride stride) {
  switch (stride) {
    case Stride::kNone:
      return 0.5;
    case Stride::kUnit:
      return 1;
    case Stride::kShort:
      return 2.5;
    default:
      return std::max(0.75 * model.lanes(), 1.0);
  }
}

bool IsTiny(const Model& model, const Axis& axis) {
  return !model.cautious && (axis.is_constant || axis.is_channel) &&
         axis.trips <= kMostTinyTrips;
}

int LeadingAxis(const Graph& graph, const Step& step) {
  int best = -1;
  Stride least = Stride::kIrregular;
  for (int a = 0; a < step.rank(); ++a) {
    const Axis& axis = step.axes[a];
    const Stride stride = StrideOf(graph, step.target, axis.var);
    if (axis.is_free() && !IsTiny(graph.model(), axis) &&
        stride != Stride::kNone && stride <= least) {
      best = a;
      least = stride;
    }
  }
  return best;
}

}  // namespace heddle::autoschedule
