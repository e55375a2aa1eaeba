#include "heddle/backends/cuda/source/row.h"

#include "heddle/backends/c_family/lanes.h"

namespace heddle::cuda {

Row RowOf(Expr index) {
  Context& context = index.context();
  const int lanes = index.type().lanes();
  if (lanes == 1 || (index.op() == Op::kRamp && index.operand(1).Is(1))) {
    return {index, c_family::Start(context, lanes)};
  }
  if (index.op() == Op::kRamp && index.operand(1).Is(-1)) {
    return {Ramp(index.operand(0) - (lanes - 1), context.Index(1), lanes),
            Ramp(context.Index(lanes - 1), index.operand(1), lanes)};
  }
  return {};
}

}  // namespace heddle::cuda
