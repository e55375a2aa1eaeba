#include "heddle/passes/lower/limits.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/ranges.h"
#include "heddle/passes/schedule/func_graph.h"

namespace heddle::lower {
namespace {

// Leaves room to add a few products up.
constexpr ValueRange kExactProducts = {-(Int128{1} << 60), Int128{1} << 60};
// For products of two factors, and of three.
constexpr int64_t kCandidates[] = {kRoomyLimit, int64_t{1} << 20};

// What the lets, funcs and loop indices of a kernel are made of.
struct Origins {
  void Add(const Range& range) { ranges[range.index] = range; }

  void Add(const kernel::Body& body) {
    for (const kernel::Statement& statement : body) {
      if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        values[let->var] = let->value;
      } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        Add(loop->range);
        Add(loop->body);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        Add(branch->then_body);
        Add(branch->else_body);
      }
    }
  }

  ExprMap<Expr> values;
  ExprMap<Range> ranges;
};

// How many products of variables, on their way to an index, are too large.
int CountLargeProducts(Kernel kernel) {
  Origins origins;
  std::vector<Expr> of_arrays;
  std::vector<Expr> of_funcs;
  auto find_indices = [&](Expr& root) {
    Walk(root, [&](Expr e) {
      if (e.op() == Op::kRead || e.op() == Op::kCall) {
        std::ranges::copy(
            AccessIndices(e),
            std::back_inserter(e.op() == Op::kRead ? of_arrays : of_funcs));
      } else if (e.op() == Op::kReduce) {
        for (const Range& range : Reduction::Of(e).ranges) {
          origins.Add(range);
        }
      }
      return e.Has(Expr::kTouchesMemory);
    });
  };
  origins.Add(kernel.body);
  sched::ForEachExpr(kernel.body, find_indices);
  for (Func& func : kernel.funcs) {
    sched::ForEachExpr(func, find_indices);
    for (size_t i = 0; i < func.symbols.size(); ++i) {
      origins.values[func.symbols[i]] = func.values[i];
    }
    for (const Update& update : func.updates) {
      origins.Add(update.body);
    }
  }
  int count = 0;
  absl::flat_hash_set<Expr> seen;
  for (std::vector<Expr>* pending : {&of_funcs, &of_arrays}) {
    while (!pending->empty()) {
      const Expr e = pending->back();
      pending->pop_back();
      if (e.type().is_float() || !seen.insert(e).second) {
        continue;
      }
      if (const auto let = origins.values.find(e);
          let != origins.values.end()) {
        pending->push_back(let->second);
      }
      // The loops that index a func are what bounds its box.
      if (const auto loop = origins.ranges.find(e);
          loop != origins.ranges.end() && pending == &of_funcs) {
        pending->insert(pending->end(), {loop->second.begin, loop->second.end});
      }
      std::ranges::copy(e.operands(), std::back_inserter(*pending));
      if (e.op() == Op::kMul && e.type() == kIndexType &&
          !e.operand(0).is_const() && !e.operand(1).is_const() &&
          !kExactProducts.Contains(e.range())) {
        ++count;
      }
    }
  }
  return count;
}

int CountLargeProducts(const Kernel& kernel, std::span<const Expr> parameters,
                       std::span<const Limit> limits) {
  const auto context = std::make_shared<Context>();
  ExprMap<Expr> given;
  for (Expr var : parameters) {
    const auto limit = std::ranges::find(limits, var, &Limit::var);
    given[var] =
        context->NewVar(var.name(), var.type(),
                        limit == limits.end() ? var.range() : limit->range());
  }
  return CountLargeProducts(WithRanges(kernel, context, given));
}

}  // namespace

ValueRange Limit::range() const {
  return {std::max<Int128>(var.range().min, 1 - below),
          std::min<Int128>(var.range().max, below - 1)};
}

std::vector<Limit> ChooseLimits(const Kernel& kernel, const Kernel& ranged) {
  std::vector<Limit> best;
  for (Expr scalar : WideScalars(kernel)) {
    best.push_back({scalar, kSizeLimit});
  }
  if (CountLargeProducts(ranged) == 0) {
    return best;
  }
  std::vector<Expr> parameters = kernel.sizes;
  for (const Parameter& parameter : kernel.parameters) {
    parameters.push_back(parameter.symbol);
  }
  const std::vector<Limit> wide = best;
  int fewest = CountLargeProducts(kernel, parameters, best);
  for (int64_t below : kCandidates) {
    // An earlier entry for a variable hides a later one.
    std::vector<Limit> limits;
    for (Expr var : parameters) {
      if (var.type().is_integer() && var.range().max >= below) {
        limits.push_back({var, below});
      }
    }
    const size_t tight = limits.size();
    limits.insert(limits.end(), wide.begin(), wide.end());
    const int count = CountLargeProducts(kernel, parameters, limits);
    if (count >= fewest) {
      continue;
    }
    // Only the parameters that matter keep their limit.
    for (size_t i = tight; i-- > 0;) {
      std::vector<Limit> fewer = limits;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (CountLargeProducts(kernel, parameters, fewer) == count) {
        limits = std::move(fewer);
      }
    }
    fewest = count;
    best.clear();
    for (const Limit& limit : limits) {
      if (std::ranges::count(best, limit.var, &Limit::var) == 0) {
        best.push_back(limit);
      }
    }
  }
  return best;
}

}  // namespace heddle::lower
