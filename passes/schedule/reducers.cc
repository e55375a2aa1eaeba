#include "heddle/passes/schedule/reducers.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace heddle::sched {
namespace {

constexpr std::pair<Reducer, Op> kCombiners[] = {
    {Reducer::kSum, Op::kAdd}, {Reducer::kProd, Op::kMul},
    {Reducer::kMax, Op::kMax}, {Reducer::kMin, Op::kMin},
    {Reducer::kAny, Op::kOr},  {Reducer::kAll, Op::kAnd},
    {Reducer::kSum, Op::kSub},
};

}  // namespace

std::optional<Op> CombinerOf(Reducer reducer) {
  for (const auto& [candidate, op] : kCombiners) {
    if (candidate == reducer) {
      return op;
    }
  }
  return std::nullopt;
}

std::optional<Reducer> ReducerOf(Op op) {
  for (const auto& [reducer, candidate] : kCombiners) {
    if (candidate == op) {
      return reducer;
    }
  }
  return std::nullopt;
}

bool Commutes(Op op, Type type, bool strict) {
  const bool rounds = op == Op::kAdd || op == Op::kSub || op == Op::kMul;
  return op != Op::kDiv && !(rounds && type.is_float() && strict);
}

Expr Identity(Context& context, Op op, Type type) {
  if (op != Op::kMin && op != Op::kMax) {
    return context.Number(type, op == Op::kMul || op == Op::kAnd ? 1 : 0);
  }
  if (type.is_float()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return context.Float(type, op == Op::kMin ? kInfinity : -kInfinity);
  }
  const ValueRange all = ValueRange::Of(type);
  return context.Int(type,
                     static_cast<int64_t>(op == Op::kMin ? all.max : all.min));
}

}  // namespace heddle::sched
