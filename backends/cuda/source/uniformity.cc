#include "heddle/backends/cuda/source/uniformity.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "heddle/ir/floor_division.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

// Keeps products of steps and constants far from overflow.
constexpr Int128 kLarge = Int128{1} << 48;

Int128 Gcd(Int128 a, Int128 b) {
  while (b != 0) {
    a = std::exchange(b, a % b);
  }
  return a < 0 ? -a : a;
}

bool HoldsBarrier(const Block& block) {
  bool holds = false;
  ForEachStmt(block, [&](const Stmt& stmt) {
    holds |= std::holds_alternative<Barrier>(stmt);
  });
  return holds;
}

// Whether `low` and `high` lie between the same two multiples of `step`.
bool AreTogether(Int128 low, Int128 high, Int128 step) {
  return step == 0 ? (low < 0) == (high < 0)
                   : FloorQuotient(low, step) == FloorQuotient(high, step);
}

}  // namespace

Uniformity::Uniformity(const gpu::Kernel& kernel, int group_size)
    : has_whole_groups_(kernel.threads[0] * kernel.threads[1] *
                            kernel.threads[2] % group_size ==
                        0) {
  for (const gpu::Kernel::Parameter& parameter : kernel.parameters) {
    common_.insert(parameter.var);
  }
  for (const gpu::Kernel::SharedBuffer& buffer : kernel.shared) {
    common_.insert(buffer.pointer);
  }
  common_.insert(kernel.block_index.begin(), kernel.block_index.end());
  Learn(kernel.body);
  NoteThreads(kernel, group_size);
  Visit(kernel.body, /*is_converged=*/true);
}

void Uniformity::Learn(const Block& block) {
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt)) {
      definitions_.Add(loop->var, {});
      starts_[loop->var].push_back(loop->begin);
    } else if (const auto* let = std::get_if<Let>(&stmt)) {
      definitions_.Add(let->var, let->value);
      named_.insert(let->var);
    }
  });
}

void Uniformity::NoteThreads(const gpu::Kernel& kernel, int group_size) {
  int64_t stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t count = kernel.threads[axis];
    const int64_t in_group = group_size / stride;
    Spread spread = {0, 0, count - 1};
    if (stride % group_size == 0) {
      spread = {};
    } else if (group_size % stride == 0 && count > in_group &&
               (count % in_group == 0 ||
                stride * count == kernel.threads[0] * kernel.threads[1] *
                                      kernel.threads[2])) {
      spread = {in_group, 0, in_group - 1};
    }
    spreads_[kernel.thread_index[axis]] = spread;
    stride *= count;
  }
}

bool Uniformity::IsUniform(Expr e) {
  const Spread spread = SpreadOf(e);
  return spread.low == spread.high;
}

Uniformity::Spread Uniformity::SpreadOf(Expr e) {
  if (const auto found = spreads_.find(e); found != spreads_.end()) {
    return found->second;
  }
  // What is known of anything. A variable's range need not hold in the threads
  // that a guard keeps from it, but then they do not evaluate it.
  const bool has_range = e.type().is_integer() || e.type().is_bool();
  spreads_[e] =
      has_range ? Spread{0, e.range().min, e.range().max} : Spread{0, 0, 1};
  const Spread spread = e.is_var() ? SpreadOfVariable(e) : SpreadOfOperation(e);
  return spreads_[e] = spread;
}

Uniformity::Spread Uniformity::SpreadOfVariable(Expr var) {
  if (const Expr value = definitions_.Of(var)) {
    return SpreadOf(value);
  }
  bool is_uniform = common_.contains(var);
  if (const auto found = starts_.find(var);
      found != starts_.end() && !named_.contains(var)) {
    is_uniform = std::ranges::all_of(
        found->second, [&](Expr start) { return IsUniform(start); });
  }
  return is_uniform ? Spread() : spreads_[var];
}

Uniformity::Spread Uniformity::SpreadOfOperation(Expr e) {
  const Op op = e.op();
  const Spread anything = spreads_[e];
  if (op == Op::kConst) {
    return e.type().is_float() ? Spread() : anything;
  }
  const bool is_uniform = std::ranges::all_of(
      e.operands(), [&](Expr operand) { return IsUniform(operand); });
  const Spread plain = is_uniform ? Spread() : anything;
  if (op == Op::kLoad || e.type().is_vector() || e.operands().size() > 2 ||
      !e.operand(0).type().is_integer() || e.operand(0).type().is_vector() ||
      e.type().is_float() || e.may_wrap()) {
    return plain;
  }
  Spread a = SpreadOf(e.operand(0));
  Spread b = SpreadOf(e.operands().back());
  if (op == Op::kMul && a.step == 0 && a.low == a.high) {
    std::swap(a, b);
  }
  const Int128 number = b.step == 0 && b.low == b.high ? b.low : 0;
  const bool is_small = -kLarge < number && number < kLarge &&
                        a.step < kLarge && -kLarge < a.low && a.high < kLarge;
  const Int128 step = Gcd(a.step, b.step);
  switch (op) {
    case Op::kCast:
      return e.type().is_integer() ? a : plain;
    case Op::kAdd:
      return is_small ? Spread{step, a.low + b.low, a.high + b.high} : plain;
    case Op::kSub:
      return is_small ? Spread{step, a.low - b.high, a.high - b.low} : plain;
    case Op::kMul:
      if (number == 0 || !is_small) {
        return plain;
      }
      return {Gcd(a.step * number, 0),
              std::min(a.low * number, a.high * number),
              std::max(a.low * number, a.high * number)};
    case Op::kShr:
    case Op::kDiv: {
      if (number <= 0 || (op == Op::kShr && number >= e.type().bits())) {
        return plain;
      }
      const Int128 divisor = op == Op::kShr ? Int128{1} << number : number;
      if (a.step % divisor == 0) {
        return {a.step / divisor, FloorQuotient(a.low, divisor),
                FloorQuotient(a.high, divisor)};
      }
      return AreTogether(a.low, a.high, Gcd(a.step, divisor)) ? Spread()
                                                              : plain;
    }
    case Op::kMod:
      // It takes away the same multiple in every thread.
      return number > 0 && AreTogether(a.low, a.high, Gcd(a.step, number))
                 ? Spread{Gcd(a.step, number), a.low, a.high}
                 : plain;
    case Op::kLt:
    case Op::kLe: {
      const Int128 slack = op == Op::kLe ? 1 : 0;
      return AreTogether(a.low - b.high - slack, a.high - b.low - slack, step)
                 ? Spread()
                 : plain;
    }
    default:
      return plain;
  }
}

bool Uniformity::Visit(const Block& block, bool is_converged) {
  bool keeps_all = true;
  for (const Stmt& stmt : block) {
    if (std::holds_alternative<Barrier>(stmt)) {
      is_converged = keeps_all = true;
    }
    if (is_converged) {
      converged_.insert(&stmt);
    } else {
      converged_.erase(&stmt);
    }
    bool is_even = true;  // Its own condition or bounds.
    bool keeps = true;
    if (const auto* check = std::get_if<Assert>(&stmt)) {
      keeps = is_converged && IsUniform(check->condition);
    } else if (const auto* loop = std::get_if<For>(&stmt)) {
      is_even = (IsUniform(loop->begin) && IsUniform(loop->end)) ||
                HoldsBarrier(loop->body);
      keeps = Visit(loop->body, is_converged && is_even);
      if (!keeps && is_converged && is_even) {
        Visit(loop->body, /*is_converged=*/false);  // The later iterations.
      }
    } else if (const auto* branch = std::get_if<If>(&stmt)) {
      is_even = IsUniform(branch->condition) ||
                HoldsBarrier(branch->then_body) ||
                HoldsBarrier(branch->else_body);
      keeps = Visit(branch->then_body, is_converged && is_even);
      keeps &= Visit(branch->else_body, is_converged && is_even);
    }
    is_converged &= keeps;
    keeps_all &= keeps;
  }
  return keeps_all;
}

}  // namespace heddle::cuda
