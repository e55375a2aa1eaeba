// The IR evaluates a loop's bounds, a condition or a storage map once. A pass
// that copies one of them into several statements must keep that so.

#ifndef HEDDLE_PASSES_LOOP_EVALUATE_ONCE_H_
#define HEDDLE_PASSES_LOOP_EVALUATE_ONCE_H_

#include <string>
#include <utility>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

// Appends a Let of `value` to `block`, and returns its variable.
inline Expr AppendLet(std::string name, Expr value, Block& block) {
  const Expr var =
      value.context().NewVar(std::move(name), value.type(), value.range());
  block.push_back(Let{var, value});
  return var;
}

// `value` as it is at the end of `block`, whatever is stored afterwards.
inline Expr EvaluateOnce(std::string name, Expr value, Block& block) {
  return value.Has(Expr::kHasLoad) ? AppendLet(std::move(name), value, block)
                                   : value;
}

// How often a loop from `begin` to `end` runs, or at most 0 if it never does.
// Bounds that come from data may be too far apart to subtract.
inline Expr TripCount(Expr begin, Expr end) {
  const Expr difference = end - begin;
  return difference.may_wrap() ? Max(end, begin) - begin : difference;
}

// Written IR may break its promise of `max_extent`. A pass that sharpens the
// bounds until that shows must still leave a loop that verifies.
inline void HoldToMaxExtent(For& loop) {
  if ((loop.kind == LoopKind::kVector || loop.kind == LoopKind::kUnrolled) &&
      loop.end.range().min - loop.begin.range().max > loop.max_extent) {
    loop.end = loop.begin + loop.max_extent;
  }
}

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_EVALUATE_ONCE_H_
