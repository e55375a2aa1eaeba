#include "heddle/backends/cpu/idioms.h"

#include "heddle/backends/cpu/dot_product.h"
#include "heddle/backends/cpu/emit_expr.h"

namespace heddle::cpu {
namespace {

// A float that becomes an integer and is then clamped by constants, from zero
// or above, can be clamped first, and needs no saturation.
Value* EmitClampedCast(Frame& frame, Expr e) {
  constexpr Int128 kExact = 1 << 24;
  const ValueRange range = e.range();
  if (!e.type().is_integer() || !ValueRange{0, kExact}.Contains(range)) {
    return nullptr;
  }
  Expr inner = e;
  while (inner.op() != Op::kCast || !inner.operand(0).type().is_float()) {
    auto is_fixed = [&](int i) {
      return inner.operand(i).range().min == inner.operand(i).range().max;
    };
    const bool clamps = (inner.op() == Op::kMin || inner.op() == Op::kMax) &&
                        (is_fixed(0) || is_fixed(1));
    if (!clamps && (inner.op() != Op::kCast || inner.may_wrap())) {
      return nullptr;
    }
    inner = inner.operand(clamps && is_fixed(0) ? 1 : 0);
    if (!inner.type().is_integer()) {
      return nullptr;
    }
  }
  Builder& b = frame.builder();
  Value* real = EmitExpr(frame, inner.operand(0));
  real = frame.has_undefined_floats() ? b.CreateFreeze(real) : real;
  // A NaN goes where zero does.
  Value* least = b.Float(static_cast<double>(range.min), real);
  real = b.CreateSelect(b.CreateFCmpOGT(real, least), real, least);
  real = b.AtMost(real, static_cast<double>(range.max));
  return b.CreateZExtOrTrunc(b.CreateFPToSI(real, b.IntType(32, real)),
                             b.RegisterType(e.type()));
}

// `0 <= i and i < n` is one comparison where `n` is not negative, which LLVM
// cannot know.
Value* EmitRangeTest(Frame& frame, Expr e) {
  const Expr low = e.operand(0);
  const Expr high = e.operand(1);
  if (low.op() != Op::kLe || !low.operand(0).Is(0) || high.op() != Op::kLt ||
      high.operand(0) != low.operand(1) || high.operand(1).range().min < 0) {
    return nullptr;
  }
  Value* index = EmitExpr(frame, high.operand(0));
  return frame.builder().CreateICmpULT(index, EmitExpr(frame, high.operand(1)));
}

}  // namespace

Value* EmitIdiom(Frame& frame, Expr e) {
  switch (e.op()) {
    case Op::kAdd:
      return EmitDotProduct(frame, e);
    case Op::kAnd:
      return EmitRangeTest(frame, e);
    case Op::kMin:
    case Op::kMax:
      return EmitClampedCast(frame, e);
    default:
      return nullptr;
  }
}

}  // namespace heddle::cpu
