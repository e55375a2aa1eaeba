#include "heddle/passes/analysis/index_inputs.h"

#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"

namespace heddle {
namespace {

// Follows values back from the places where they serve as indices.
class Follower {
 public:
  explicit Follower(const Kernel& kernel) {
    for (const Array& array : kernel.arrays) {
      pending_.insert(pending_.end(), array.shape.begin(), array.shape.end());
    }
    for (const Assumption& assumption : kernel.assumptions) {
      pending_.push_back(assumption.condition);
    }
    Scan(kernel.body);
    for (const Func& func : kernel.funcs) {
      for (size_t i = 0; i < func.values.size(); ++i) {
        Define(func.symbols[i], func.values[i]);
      }
      for (const Update& update : func.updates) {
        Scan(update.body);
      }
    }
    while (!pending_.empty()) {
      const Expr e = pending_.back();
      pending_.pop_back();
      Follow(e);
    }
  }

  absl::flat_hash_set<Expr> Take() && { return std::move(reached_); }

 private:
  void Follow(Expr e) {
    const bool is_narrowed = e.op() == Op::kCast && e.type().bits() < 64;
    if (e.type().is_float() || is_narrowed || e.op() == Op::kRead ||
        !reached_.insert(e).second) {
      return;
    }
    pending_.insert(pending_.end(), e.operands().begin(), e.operands().end());
    if (const auto found = values_.find(e); found != values_.end()) {
      pending_.insert(pending_.end(), found->second.begin(),
                      found->second.end());
    }
  }

  void Define(Expr var, Expr value) {
    values_[var].push_back(value);
    Scan(value);
  }

  void Scan(Expr root) {
    Walk(root, [&](Expr e) {
      if (e.op() == Op::kRead || e.op() == Op::kCall || e.op() == Op::kRange) {
        pending_.insert(pending_.end(), e.operands().begin() + 1,
                        e.operands().end());
      } else if (e.op() == Op::kReduce) {
        pending_.push_back(e.operand(1));
      }
      return true;
    });
  }

  void Scan(const kernel::Body& body) {
    auto use = [&](Expr e) {
      pending_.push_back(e);
      Scan(e);
    };
    for (const kernel::Statement& statement : body) {
      if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
        for (size_t i = 0; i < assign->targets.size(); ++i) {
          Scan(assign->targets[i]);
          Define(AccessSymbol(assign->targets[i]), assign->values[i]);
        }
      } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        use(loop->range.begin);
        use(loop->range.end);
        use(loop->range.step);
        Scan(loop->body);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        use(branch->condition);
        Scan(branch->then_body);
        Scan(branch->else_body);
      } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        Define(let->var, let->value);
      }
    }
  }

  ExprMap<std::vector<Expr>> values_;  // Of lets and funcs.
  std::vector<Expr> pending_;
  absl::flat_hash_set<Expr> reached_;
};

}  // namespace

absl::flat_hash_set<Expr> IndexInputs(const Kernel& kernel) {
  return Follower(kernel).Take();
}

}  // namespace heddle
