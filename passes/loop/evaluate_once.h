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

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_EVALUATE_ONCE_H_
