// The values of variables, for analyses that look through Lets.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_DEFINITIONS_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_DEFINITIONS_H_

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"

namespace heddle::cuda {

class Definitions {
 public:
  Definitions() = default;
  explicit Definitions(const Block& body);

  // Notes a place that binds `var`: to `value`, or with none, as a loop does.
  void Add(Expr var, Expr value);

  // The value, if every place that binds `var` gives it the same expression.
  // One that loads need not have that value still.
  Expr Of(Expr var) const;

 private:
  ExprMap<Expr> values_;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_DEFINITIONS_H_
