#include "heddle/ir/traverse.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"

namespace heddle {

namespace {

// Most graphs are tiny, and cheaper to search than to hash.
class SeenSet {
 public:
  bool Insert(Expr e) {
    const uint64_t bit = uint64_t{1} << e.id() % 64;
    if ((bits_ & bit) != 0 && std::ranges::count(first_, e) != 0) {
      return false;
    }
    if (first_.size() == kFirst) {
      return rest_.insert(e).second;
    }
    bits_ |= bit;
    first_.push_back(e);
    return true;
  }

 private:
  static constexpr size_t kFirst = 48;

  uint64_t bits_ = 0;  // Of the ids in `first_`.
  absl::InlinedVector<Expr, kFirst> first_;
  absl::flat_hash_set<Expr> rest_;
};

// Replaces variables, and remembers only the nodes that `may_change`.
template <typename MayChange, typename ValueOf>
Expr Replace(Expr e, const MayChange& may_change, const ValueOf& value_of,
             ExprMap<Expr>& memo) {
  if (!may_change(e)) {
    return e;
  }
  if (e.is_var()) {
    return value_of(e);
  }
  if (const auto found = memo.find(e); found != memo.end()) {
    return found->second;
  }
  const Expr result = MapOperands(
      e, [&](Expr x) { return Replace(x, may_change, value_of, memo); });
  memo.emplace(e, result);
  return result;
}

bool MayUse(Expr e, Expr var) {
  return e.newest_var() >= var.id() && (e.var_bits() & var.var_bits()) != 0;
}

}  // namespace

void Walk(Expr root, absl::FunctionRef<bool(Expr)> visit) {
  SeenSet seen;
  absl::InlinedVector<Expr, 16> pending = {root};
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (seen.Insert(e) && visit(e)) {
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
  ExprMap<Expr> memo;
  return Replace(
      root, [&](Expr e) { return (e.var_bits() & bits) != 0; },
      [&](Expr var) {
        const auto found = values.find(var);
        return found == values.end() || !found->second ? var : found->second;
      },
      memo);
}

Expr Substitute(Expr root, Expr var, Expr value) {
  ExprMap<Expr> memo;
  return Replace(
      root, [&](Expr e) { return MayUse(e, var); },
      [&](Expr e) { return e == var && value ? value : e; }, memo);
}

bool Uses(Expr root, Expr var) {
  if (!MayUse(root, var)) {
    return false;
  }
  bool found = false;
  Walk(root, [&](Expr e) {
    found = found || e.newest_var() == var.id();
    return !found && MayUse(e, var);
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
