#include "heddle/passes/loop/loops.h"

#include <cstdint>
#include <optional>
#include <variant>

namespace heddle {

bool IsLoopOnThreads(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt);
  return loop != nullptr && IsOnThreads(*loop);
}

Expr TripCount(Expr begin, Expr end) {
  const Expr difference = end - begin;
  return difference.may_wrap() ? Max(end, begin) - begin : difference;
}

std::optional<int64_t> MostIterations(const For& loop, Simplifier& simplifier) {
  const Expr extent = loop.end - loop.begin;
  return extent.may_wrap() ? std::nullopt : simplifier.UpperBound(extent);
}

void AssumeInside(const For& loop, Simplifier& simplifier) {
  simplifier.Assume(Le(loop.begin, loop.var));
  simplifier.Assume(Lt(loop.var, loop.end));
}

void HoldToMaxExtent(For& loop) {
  if (HasMaxExtent(loop) &&
      loop.end.range().min - loop.begin.range().max > loop.max_extent) {
    loop.end = loop.begin + loop.max_extent;
  }
}

}  // namespace heddle
