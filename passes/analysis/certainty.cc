#include "heddle/passes/analysis/certainty.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "heddle/ir/sets/quasi_affine.h"

namespace heddle {

Certainty::Certainty(Accesses& accesses, std::span<const Expr> indices,
                     uint64_t vague)
    : accesses_(accesses) {
  for (size_t d = 0; d < indices.size(); ++d) {
    if (indices[d]) {
      known_[indices[d]] = (vague >> d & 1) == 0;
    }
  }
}

bool Certainty::Knows(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) {
    return found->second;
  }
  const bool known = accesses_.values().IsFixed(e) ||
                     accesses_.LoopOf(e) != nullptr ||
                     (IsQuasiAffine(e) && KnowsAll(e.operands()));
  known_.emplace(e, known);
  return known;
}

bool Certainty::KnowsAll(std::span<const Expr> list) {
  return std::ranges::all_of(list, [&](Expr e) { return Knows(e); });
}

Expr Certainty::Ensure(Expr condition, bool truth) {
  if (Knows(condition)) {
    return truth ? condition : Not(condition);
  }
  if (condition.op() == Op::kNot) {
    return Ensure(condition.operand(0), !truth);
  }
  if (condition.op() != Op::kAnd && condition.op() != Op::kOr) {
    return condition.context().Bool(false);
  }
  ExprMap<Expr>& memo = ensured_[truth ? 1 : 0];
  if (const auto found = memo.find(condition); found != memo.end()) {
    return found->second;
  }
  const Expr a = Ensure(condition.operand(0), truth);
  const Expr b = Ensure(condition.operand(1), truth);
  const bool both = (condition.op() == Op::kAnd) == truth;
  return memo[condition] = both ? And(a, b) : Or(a, b);
}

}  // namespace heddle
