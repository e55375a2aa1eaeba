// Spells out what is known of the values in a kernel's indices and conditions.

#ifndef HEDDLE_PASSES_ANALYSIS_INDEX_VALUES_H_
#define HEDDLE_PASSES_ANALYSIS_INDEX_VALUES_H_

#include <cstddef>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"

namespace heddle {

class IndexValues {
 public:
  // Keeps a reference to `kernel`.
  explicit IndexValues(const Kernel& kernel);

  // Lets must be defined in written order, each before it is used.
  void Define(const kernel::Let& let);

  // An expression with the same value, for analysis only. Lets and small
  // integer funcs are written out, and a table's element is clamped to the
  // table's values. Accesses whose values never change lose their sites, so
  // that equal ones are one node.
  Expr Resolve(Expr e);

  // Whether `e` can be computed, to the same value, before the kernel starts.
  bool IsFixed(Expr e);
  // Whether the resolved `e` has one value all through a call, data or not.
  bool IsUniform(Expr e);

 private:
  struct Symbol {
    const Array* array = nullptr;
    size_t func = 0;
    ValueRange range;  // Of a table's values, or a summarized func's.
    Expr summary;      // A func's resolved value, if that is small.
  };

  Expr ResolveRead(Expr read);
  Expr ResolveCall(Expr call);
  void SummarizeThrough(size_t func);

  const Kernel& kernel_;
  ExprMap<Symbol> symbols_;
  ExprMap<Expr> resolved_;
  ExprMap<bool> fixed_;
  size_t summarized_ = 0;  // How many of the funcs.
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_INDEX_VALUES_H_
