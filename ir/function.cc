#include "heddle/ir/function.h"

#include <span>
#include <vector>

#include "absl/log/absl_check.h"

namespace heddle {

Expr Load(Expr symbol, Scalar element, std::span<const Expr> indices,
          Expr mask) {
  ABSL_CHECK(mask.type().is_bool());
  std::vector<Expr> operands = {symbol, mask};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return symbol.context().Make(Op::kLoad, Type(element, mask.type().lanes()),
                               operands);
}

Expr Ramp(Expr base, Expr stride, int lanes) {
  ABSL_CHECK(base.type() == stride.type() && !base.type().is_vector());
  const Expr operands[] = {base, stride};
  return base.context().Make(Op::kRamp, base.type().WithLanes(lanes), operands);
}

Expr Broadcast(Expr scalar, int lanes) {
  ABSL_CHECK(!scalar.type().is_vector());
  return lanes == 1 ? scalar
                    : scalar.context().Make(Op::kBroadcast,
                                            scalar.type().WithLanes(lanes),
                                            {&scalar, 1});
}

Expr Shuffle(Expr vector, std::span<const int> lanes) {
  Context& context = vector.context();
  std::vector<Expr> operands = {vector};
  for (int lane : lanes) {
    operands.push_back(context.Int(Scalar::kI32, lane));
  }
  return context.Make(Op::kShuffle,
                      vector.type().WithLanes(static_cast<int>(lanes.size())),
                      operands);
}

Expr FoldLanes(Op op, Expr vector) {
  return vector.context().Make(Op::kFoldLanes, vector.type().element(),
                               {&vector, 1}, static_cast<int64_t>(op));
}

bool IsAllTrue(Expr mask) {
  return (mask.op() == Op::kBroadcast ? mask.operand(0) : mask).Is(1);
}

Expr ReadTensor(Expr handle, TensorField field, int dimension) {
  Context& context = handle.context();
  const Expr operands[] = {handle, context.Index(dimension)};
  return context.Make(
      Op::kTensorField,
      field == TensorField::kData ? Type(Scalar::kPointer) : kIndexType,
      operands, static_cast<int64_t>(field));
}

}  // namespace heddle
