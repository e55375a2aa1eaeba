#include "heddle/ir/traverse.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"

namespace heddle {

void Walk(Expr root, absl::FunctionRef<bool(Expr)> visit) {
  absl::flat_hash_set<Expr> seen;
  absl::InlinedVector<Expr, 16> pending = {root};
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (seen.insert(e).second && visit(e)) {
      pending.insert(pending.end(), e.operands().rbegin(), e.operands().rend());
    }
  }
}

Expr MapOperands(Expr e, absl::FunctionRef<Expr(Expr)> f) {
  absl::InlinedVector<Expr, 4> operands;
  for (Expr operand : e.operands()) {
    operands.push_back(f(operand));
  }
  return WithOperands(e, operands);
}

Expr Rewrite(Expr root, absl::FunctionRef<Expr(Expr)> replace) {
  ExprMap<Expr> memo;
  return Rewrite(root, replace, memo);
}

Expr Rewrite(Expr root, absl::FunctionRef<Expr(Expr)> replace,
             ExprMap<Expr>& memo) {
  if (const auto found = memo.find(root); found != memo.end()) {
    return found->second;
  }
  Expr result = replace(root);
  if (!result) {
    result =
        MapOperands(root, [&](Expr e) { return Rewrite(e, replace, memo); });
  }
  if (!root.operands().empty() || result != root) {
    memo.emplace(root, result);
  }
  return result;
}

Expr Substitute(Expr root, const ExprMap<Expr>& values) {
  // A large map has every bit, and is not worth reading.
  uint64_t bits = ~uint64_t{0};
  if (values.size() <= 16) {
    bits = 0;
    for (const auto& [var, value] : values) {
      bits |= var.var_bits();
    }
  }
  return Rewrite(root, [&](Expr e) {
    if ((e.var_bits() & bits) == 0) {
      return e;
    }
    const auto found = e.is_var() ? values.find(e) : values.end();
    return found == values.end() ? Expr() : found->second;
  });
}

Expr Substitute(Expr root, Expr var, Expr value) {
  return Rewrite(root, [&](Expr e) {
    if (e == var) {
      return value;
    }
    const bool may_use =
        e.newest_var() >= var.id() && (e.var_bits() & var.var_bits()) != 0;
    return may_use ? Expr() : e;
  });
}

bool Uses(Expr root, Expr var) {
  auto may_use = [&](Expr e) {
    return e.newest_var() >= var.id() && (e.var_bits() & var.var_bits()) != 0;
  };
  if (!may_use(root)) {
    return false;
  }
  bool found = false;
  Walk(root, [&](Expr e) {
    found = found || e.newest_var() == var.id();
    return !found && may_use(e);
  });
  return found;
}

std::vector<Expr> FreeVars(Expr root) {
  std::vector<Expr> vars;
  absl::flat_hash_set<Expr> bound;
  Walk(root, [&](Expr e) {
    if (e.is_var()) {
      vars.push_back(e);
    } else if (e.op() == Op::kRange) {
      bound.insert(e.operand(0));
    }
    return e.newest_var() != 0;
  });
  std::erase_if(vars, [&](Expr var) { return bound.contains(var); });
  return vars;
}

std::vector<Expr> Flatten(Op op, Expr root) {
  std::vector<Expr> leaves;
  Walk(root, [&](Expr e) {
    if (e.op() != op) {
      leaves.push_back(e);
    }
    return e.op() == op;
  });
  return leaves;
}

}  // namespace heddle
