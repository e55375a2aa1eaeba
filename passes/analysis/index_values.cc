#include "heddle/passes/analysis/index_values.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace heddle {
namespace {

constexpr int kNoSite = -1;

// Past these, a let stays a variable and a func a call.
constexpr int kMaxLetDepth = 200;
constexpr int kMaxSummaryNodes = 100;

bool IsSmall(Expr e) {
  int nodes = 0;
  Walk(e, [&](Expr) { return ++nodes <= kMaxSummaryNodes; });
  return nodes <= kMaxSummaryNodes;
}

Expr WithoutSite(Expr access) {
  return access.context().Make(access.op(), access.type(), access.operands(),
                               kNoSite);
}

// Says of `e` that it is within `range`.
Expr Within(Expr e, const ValueRange& range) {
  if (e.type().is_integer() && range.max < e.range().max) {
    e = Min(e, static_cast<int64_t>(range.max));
  }
  if (e.type().is_integer() && range.min > e.range().min) {
    e = Max(e, static_cast<int64_t>(range.min));
  }
  return e;
}

// An argmax is one of its indices, or -1 if it has no term.
Expr BoundWinner(Expr reduce) {
  const Reduction reduction = Reduction::Of(reduce);
  if (reduction.reducer != Reducer::kArgmax &&
      reduction.reducer != Reducer::kArgmin) {
    return reduce;
  }
  const Range& range = reduction.ranges[0];
  if (!reduction.where.Is(1) || range.step.range().min <= 0) {
    return reduce;
  }
  const Expr any = Lt(range.begin, range.end);
  const Expr winner = Max(Min(reduce, range.end - 1), range.begin);
  return Select(any, winner, reduce.context().Index(-1));
}

// Whether all backends, vectorized or not, give this node the same bits. A sum
// of floats may fuse with a product, and narrow floats may skip a rounding.
bool IsReproducible(Expr e) {
  if (!e.type().is_float() || e.is_const()) {
    return true;
  }
  constexpr Op kExact[] = {Op::kCast, Op::kMul,   Op::kDiv,  Op::kNeg,
                           Op::kAbs,  Op::kFloor, Op::kCeil, Op::kRound,
                           Op::kMin,  Op::kMax,   Op::kSqrt, Op::kSelect};
  return e.type().bits() >= 32 && std::ranges::count(kExact, e.op()) > 0;
}

}  // namespace

IndexValues::IndexValues(const Kernel& kernel) : kernel_(kernel) {
  for (const Parameter& parameter : kernel.parameters) {
    fixed_[parameter.symbol] = !parameter.is_array();
  }
  for (Expr size : kernel.sizes) {
    fixed_[size] = true;
  }
  for (const Array& array : kernel.arrays) {
    Symbol& symbol = symbols_[array.symbol];
    symbol.array = &array;
    symbol.range = array.values.empty() ? ValueRange::Of(array.element)
                                        : array.values[0].range();
    for (Expr value : array.values) {
      symbol.range = {std::min(symbol.range.min, value.range().min),
                      std::max(symbol.range.max, value.range().max)};
    }
  }
  for (size_t f = 0; f < kernel.funcs.size(); ++f) {
    for (Expr symbol : kernel.funcs[f].symbols) {
      symbols_[symbol].func = f;
    }
  }
}

void IndexValues::Define(const kernel::Let& let) {
  const Expr value = Resolve(let.value);
  resolved_[let.var] = value.depth() <= kMaxLetDepth ? value : let.var;
}

Expr IndexValues::Resolve(Expr e) {
  if (const auto found = resolved_.find(e); found != resolved_.end()) {
    return found->second;
  }
  if (e.operands().empty()) {
    return e;
  }
  Expr result = MapOperands(e, [&](Expr operand) { return Resolve(operand); });
  if (e.op() == Op::kRead) {
    result = ResolveRead(result);
  } else if (e.op() == Op::kCall) {
    result = ResolveCall(result);
  } else if (e.op() == Op::kReduce) {
    result = BoundWinner(result);
  }
  resolved_.emplace(e, result);
  return result;
}

Expr IndexValues::ResolveRead(Expr read) {
  const Symbol& symbol = symbols_.at(AccessSymbol(read));
  const Array& array = *symbol.array;
  if (array.role != Array::Role::kTable) {
    return array.role == Array::Role::kInput ? WithoutSite(read) : read;
  }
  int64_t offset = 0;
  for (size_t d = 0; d < array.shape.size(); ++d) {
    const auto [min, max] = AccessIndices(read)[d].range();
    const int64_t extent = static_cast<int64_t>(array.shape[d].range().min);
    if (min != max || min < 0 || min >= extent) {
      return Within(WithoutSite(read), symbol.range);
    }
    offset = offset * extent + static_cast<int64_t>(min);
  }
  return array.values[offset];
}

Expr IndexValues::ResolveCall(Expr call) {
  const Symbol& symbol = symbols_.at(AccessSymbol(call));
  const Func& func = kernel_.funcs[symbol.func];
  if (!func.updates.empty()) {
    return call;
  }
  if (call.type().is_float()) {
    return WithoutSite(call);
  }
  SummarizeThrough(symbol.func);
  if (!symbol.summary) {
    return Within(WithoutSite(call), symbol.range);
  }
  ExprMap<Expr> arguments;
  for (size_t d = 0; d < func.indices.size(); ++d) {
    arguments.emplace(func.indices[d], AccessIndices(call)[d]);
  }
  return Substitute(symbol.summary, arguments);
}

// In order, so that a chain of funcs needs no recursion.
void IndexValues::SummarizeThrough(size_t func) {
  while (summarized_ <= func) {
    const Func& next = kernel_.funcs[summarized_++];
    for (size_t i = 0; i < next.values.size() && next.updates.empty(); ++i) {
      if (next.values[i].type().is_float()) {
        continue;
      }
      const Expr value = Resolve(next.values[i]);
      Symbol& symbol = symbols_.at(next.symbols[i]);
      symbol.range = value.range();
      symbol.summary = IsSmall(value) ? value : Expr();
    }
  }
}

bool IndexValues::IsFixed(Expr e) {
  if (e.Has(Expr::kTouchesMemory | Expr::kHasReduce)) {
    return false;
  }
  if (const auto found = fixed_.find(e); found != fixed_.end()) {
    return found->second;
  }
  const bool fixed = !e.is_var() && IsReproducible(e) &&
                     std::ranges::all_of(e.operands(), [&](Expr operand) {
                       return IsFixed(operand);
                     });
  fixed_.emplace(e, fixed);
  return fixed;
}

bool IndexValues::IsUniform(Expr e) {
  bool uniform = std::ranges::all_of(FreeVars(e), [&](Expr var) {
    return var.type() == Scalar::kBuffer || IsFixed(var);
  });
  Walk(e, [&](Expr node) {
    if (node.op() == Op::kRead || node.op() == Op::kCall) {
      uniform = uniform && AccessSite(node) == kNoSite;
    }
    return uniform;
  });
  return uniform;
}

}  // namespace heddle
