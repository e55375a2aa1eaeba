#include "heddle/backends/cuda/source/mask_loads.h"

#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"

namespace heddle::cuda {
namespace {

Expr Masked(Expr root, Expr mask, ExprMap<Expr>& memo) {
  auto replace = [&](Expr e) {
    if (e.op() != Op::kLoad) {
      return e.Has(Expr::kHasLoad) ? Expr() : e;
    }
    const Expr index = Masked(LoadIndices(e)[0], mask, memo);
    return Load(LoadSymbol(e), e.type().scalar(), {&index, 1},
                And(mask, Masked(LoadMask(e), mask, memo)));
  };
  return Rewrite(root, replace, memo);
}

}  // namespace

Expr MaskLoads(Expr root, Expr mask) {
  ExprMap<Expr> memo;
  return Masked(root, mask, memo);
}

}  // namespace heddle::cuda
