// What evaluating some expressions takes: arithmetic, and accesses.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_WORK_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_WORK_H_

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/passes/autoschedule/estimate.h"

namespace heddle::autoschedule {

struct Node;

struct Access {
  Expr symbol() const { return AccessSymbol(at); }
  std::span<const Expr> indices() const { return AccessIndices(at); }

  Expr at;             // A kRead or kCall with no site.
  double repeats = 1;  // The trips of the reductions around it.
  // The func in registers that it feeds, if any.
  const Node* accumulator = nullptr;
};

struct Work {
  // Whether it is new.
  bool Add(const Access& access);

  double operations = 0;  // In slots, with vectors.
  double size = 0;        // Of the code.
  int widest_bytes = 1;   // Among the values that come from data.
  std::vector<Access> accesses;
  absl::flat_hash_set<Expr> known;
};

// Adds the work of `roots`, and tells `estimator` of their reductions' indices.
void Count(std::span<const Expr> roots, const Bindings& bindings,
           Estimator& estimator, Work& work);

// With no site, and with its indices in one form, so that equals are one node.
Expr Canonical(Expr access);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_WORK_H_
