#include "heddle/passes/analysis/counts.h"

#include "heddle/ir/traverse.h"

namespace heddle {

Expr RelaxCounts(Expr e, Bounds& bounds,
                 absl::FunctionRef<Expr(const Interval&)> vary) {
  auto magnitude = [&](Expr factor) {
    const Interval interval = bounds.Of(factor);
    return interval.is_bounded() ? Max(interval.max, -interval.min) : Expr();
  };
  return Rewrite(e, [&](Expr part) {
    if (part.op() != Op::kMin || part.type() != kIndexType) {
      return Expr();
    }
    // A count is capped far above any size.
    const int at = part.operand(0).is_const() ? 0 : 1;
    const Expr cap = part.operand(at);
    const Expr product = part.operand(1 - at);
    if (!cap.is_const() || cap.int_value() <= kSizeLimit ||
        product.op() != Op::kMul) {
      return Expr();
    }
    const Expr a = magnitude(product.operand(0));
    const Expr b = magnitude(product.operand(1));
    if (!a || !b) {
      return part;
    }
    const Expr most = Max(Min(a * b, cap), 0);
    return vary({-most, most});
  });
}

}  // namespace heddle
