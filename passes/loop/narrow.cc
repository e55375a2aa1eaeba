#include "heddle/passes/loop/narrow.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/loop/lanes.h"

namespace heddle {
namespace {

bool IsWide(Expr e) {
  return IsVarying(e) && e.type().scalar() == Scalar::kI64;
}

bool Fits(Expr e) { return ValueRange::Of(Scalar::kI32).Contains(e.range()); }

// Whether the low half of the wide `e` follows from those of its operands.
bool CanTruncateOperands(Expr e) {
  switch (e.op()) {
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kNeg:
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
    case Op::kBitNot:
    case Op::kSelect:
      return true;
    case Op::kDiv:
    case Op::kMod:
    case Op::kMin:
    case Op::kMax:
    case Op::kAbs:
    case Op::kShr:
      return std::ranges::all_of(e.operands(), Fits);
    default:
      return false;
  }
}

class Narrower {
 public:
  explicit Narrower(Context& context)
      : context_(context), simplifier_(context) {}

  // An expression with the same type and value.
  Expr Narrow(Expr root) {
    return Rewrite(root, [&](Expr e) { return Replace(e); }, narrowed_);
  }

 private:
  Expr Replace(Expr e) {
    if (IsWide(e) && Fits(e) && CanTruncateOperands(e)) {
      return Cast(Scalar::kI64, Truncate(e));
    }
    if (e.operands().empty() || !IsWide(e.operand(0))) {
      return {};
    }
    const Expr a = e.operand(0);
    if (e.op() == Op::kCast) {
      const bool drops_high_half =
          e.type().is_integer() && e.type().bits() <= 32;
      return drops_high_half || Fits(a) ? Cast(e.type().scalar(), Truncate(a))
                                        : Expr();
    }
    if (!IsComparison(e)) {
      return {};
    }
    const Expr b = e.operand(1);
    if (Fits(a) && Fits(b)) {
      const Expr left = Truncate(a);
      return Binary(e.op(), left, Truncate(b));
    }
    return CompareLines(e.op(), a, b);
  }

  // a0 + i * sa < b0 + i * sb is i * (sa - sb) < b0 - a0. The left side is a
  // small constant, and the right can be clamped to just beyond its values.
  Expr CompareLines(Op op, Expr a, Expr b) {
    const std::optional<Line> left = MatchLine(a);
    const std::optional<Line> right = MatchLine(b);
    if (!left || !right) {
      return {};
    }
    const int lanes = a.type().lanes();
    const int64_t stride = left->stride - right->stride;
    const int64_t low = std::min<int64_t>((lanes - 1) * stride, 0) - 1;
    const int64_t high = std::max<int64_t>((lanes - 1) * stride, 0) + 1;
    const Expr gap = right->base - left->base;
    if (gap.may_wrap() || !ValueRange::Of(Scalar::kI32).Contains({low, high})) {
      return {};
    }
    // Many lanes mean narrow data, whose masks are as narrow.
    const Scalar type =
        lanes > 16 && ValueRange::Of(Scalar::kI16).Contains({low, high})
            ? Scalar::kI16
            : Scalar::kI32;
    const Expr limit = Broadcast(
        Cast(type, Narrow(simplifier_.Simplify(Max(Min(gap, high), low)))),
        lanes);
    const Expr zero = context_.Int(type, 0);
    return Binary(op, Ramp(zero, context_.Int(type, stride), lanes), limit);
  }

  // The low half of an i64, or a narrowed select's condition.
  Expr Truncate(Expr e) {
    if (e.type().is_bool()) {
      return Narrow(e);
    }
    if (e.is_const()) {
      return context_.Int(Scalar::kI32, e.int_value());
    }
    if (const auto found = truncated_.find(e); found != truncated_.end()) {
      return found->second;
    }
    Expr result;
    if (IsVarying(e) && (CanTruncateOperands(e) || e.op() == Op::kRamp ||
                         e.op() == Op::kBroadcast)) {
      std::vector<Expr> operands;
      operands.reserve(e.operands().size());
      for (Expr operand : e.operands()) {
        operands.push_back(Truncate(operand));
      }
      result =
          context_.Make(e.op(), Type(Scalar::kI32, e.type().lanes()), operands);
    } else if (e.op() == Op::kCast && !e.operand(0).type().is_float()) {
      result = Cast(Scalar::kI32, Narrow(e.operand(0)));
    } else {
      result = Cast(Scalar::kI32, Narrow(e));
    }
    truncated_.emplace(e, result);
    return result;
  }

  Context& context_;
  Simplifier simplifier_;
  ExprMap<Expr> narrowed_;
  ExprMap<Expr> truncated_;
};

}  // namespace

void NarrowVectors(Function& function) {
  Narrower narrower(*function.context);
  MapExprs(function.body, [&](Expr e) { return narrower.Narrow(e); });
}

}  // namespace heddle
