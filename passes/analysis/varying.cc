#include "heddle/passes/analysis/varying.h"

#include <algorithm>
#include <optional>

namespace heddle {

bool Varying::IsLeaf(Expr e) {
  return e.is_var() || e.op() == Op::kRead || e.op() == Op::kCall ||
         e.op() == Op::kLoad;
}

std::optional<Interval> Varying::IntervalOf(Expr leaf) {
  if (const auto found = intervals_.find(leaf); found != intervals_.end()) {
    return found->second;
  }
  const std::optional<Interval> interval = scope_(leaf);
  return intervals_[leaf] = interval;
}

bool Varying::Varies(Expr e) {
  if (e.Has(Expr::kTouchesMemory | Expr::kHasReduce)) {
    return true;
  }
  if (e.newest_var() == 0) {
    return false;
  }
  if (e.is_var()) {
    return IntervalOf(e).has_value();
  }
  if (const auto found = varies_.find(e); found != varies_.end()) {
    return found->second;
  }
  const bool varies =
      std::ranges::any_of(e.operands(), [&](Expr x) { return Varies(x); });
  return varies_[e] = varies;
}

Expr Varying::Expand(Expr e) {
  auto replace = [&](Expr node) {
    if (node.op() == Op::kReduce || !Varies(node)) {
      return node;
    }
    if (!IsLeaf(node)) {
      return Expr();
    }
    const std::optional<Interval> interval = IntervalOf(node);
    if (!interval || !interval->min || interval->min != interval->max) {
      return node;
    }
    const Expr end = interval->min;
    if (end.op() == Op::kCast && end.operand(0).type() == node.type()) {
      return Expand(end.operand(0));
    }
    const bool is_integer = node.type().is_integer() || node.type().is_bool();
    return is_integer && !node.type().is_vector()
               ? Cast(node.type().scalar(), Expand(end))
               : node;
  };
  return Rewrite(e, replace, expanded_);
}

}  // namespace heddle
