#include "heddle/passes/analysis/rewriter.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/passes/analysis/integer_math.h"

namespace heddle {
namespace {

bool IsLanewise(Op op) { return Op::kCast <= op && op <= Op::kFma; }

bool LosesExactness(Expr e, Expr result) {
  return result.may_wrap() && !e.range().Contains(result.range());
}

Expr Splat(Expr scalar, Type type) {
  return scalar.context().Make(Op::kBroadcast, type, {&scalar, 1});
}

// A ramp's or a broadcast's base and stride.
std::optional<std::pair<Expr, Expr>> AsRamp(Expr e) {
  if (e.op() == Op::kRamp) {
    return std::pair(e.operand(0), e.operand(1));
  }
  if (e.op() == Op::kBroadcast) {
    return std::pair(e.operand(0), e.context().Int(e.type().element(), 0));
  }
  return std::nullopt;
}

}  // namespace

Expr Rewriter::Simplify(Expr e) {
  if (e.is_const()) {
    return e;
  }
  if (const auto found = memo_.find(e);
      found != memo_.end() && found->second.epoch == facts_.epoch()) {
    return found->second.result;
  }
  Expr result = Visit(e);
  // An operand may have come out with a wider range, as when a clamp is proved
  // idle. What is exact has to stay so.
  if (LosesExactness(e, result)) {
    result = e;
  }
  const Memo memo = {facts_.epoch(), result};
  memo_[e] = memo;
  memo_[result] = memo;
  return result;
}

Expr Rewriter::Visit(Expr e) {
  const Type type = e.type();
  if (type.is_integer() || type.is_bool()) {
    const ValueRange range = facts_.About(e).range;
    if (range.min == range.max) {
      return context_.Number(type, static_cast<int64_t>(range.min));
    }
  }
  switch (e.op()) {
    case Op::kVar:
      for (bool truth : {true, false}) {
        if (type.is_bool() && prover_.Holds(e, truth)) {
          return context_.Number(type, truth ? 1 : 0);
        }
      }
      return e;
    case Op::kAnd:
    case Op::kOr:
      return RewriteJunction(e);
    case Op::kRange: {
      std::vector<Expr> operands = {e.operand(0)};  // It binds this one.
      for (Expr operand : e.operands().subspan(1)) {
        operands.push_back(Simplify(operand));
      }
      return WithOperands(e, operands);
    }
    default:
      return ApplyRules(MapOperands(e, [&](Expr x) { return Simplify(x); }));
  }
}

Expr Rewriter::ApplyRules(Expr e) {
  if (const Expr folded = FoldConstants(e)) {
    return folded;
  }
  if (e.type().is_vector()) {
    if (const Expr rewritten = RewriteVector(e); rewritten != e) {
      return rewritten;
    }
  }
  switch (e.op()) {
    case Op::kLoad:
      return IntegerValue(e.operand(1)) == 0 ? context_.Number(e.type(), 0) : e;
    case Op::kCast:
      return RewriteCast(e);
    case Op::kSelect:
      return RewriteSelect(e);
    case Op::kNot:
      return RewriteNot(e);
    case Op::kEq:
    case Op::kNe:
    case Op::kLt:
    case Op::kLe:
      return RewriteComparison(e);
    default:
      return e.type().is_integer() && IsLanewise(e.op()) ? RewriteArithmetic(e)
                                                         : e;
  }
}

Expr Rewriter::RewriteArithmetic(Expr e) {
  if (e.range().min == e.range().max) {
    return context_.Number(e.type(), static_cast<int64_t>(e.range().min));
  }
  const Expr a = e.operand(0);
  const Expr b = e.operands().back();
  const bool is_index = e.type() == kIndexType;
  // The other operand, if one is `identity`.
  auto unless = [&](int64_t identity) {
    if (IntegerValue(b) == identity) {
      return a;
    }
    return IntegerValue(a) == identity ? b : e;
  };
  switch (e.op()) {
    case Op::kAdd:
      return is_index ? RewriteSum(e) : unless(0);
    case Op::kSub:
      if (is_index) {
        return RewriteSum(e);
      }
      if (a == b) {
        return context_.Number(e.type(), 0);
      }
      return IntegerValue(b) == 0 ? a : e;
    case Op::kNeg:
      return is_index ? RewriteSum(e) : e;
    case Op::kMul:
      if (!is_index) {
        return unless(1);
      }
      if (a.is_const() || b.is_const()) {
        return RewriteSum(e);
      }
      return LinearForm::Before(a, b) ? b * a : e;
    case Op::kDiv:
    case Op::kMod:
      return RewriteDivision(e);
    case Op::kMin:
    case Op::kMax:
      return RewriteMinMax(e);
    case Op::kAbs:
      return prover_.Within(a, {0, a.range().max}) ? a : e;
    case Op::kShl:
    case Op::kShr:
      return IntegerValue(b) == 0 ? a : e;
    case Op::kBitAnd:
      return a == b ? a : unless(-1);
    case Op::kBitOr:
      return a == b ? a : unless(0);
    case Op::kBitXor:
      return a == b ? context_.Number(e.type(), 0) : unless(0);
    default:
      return e;
  }
}

// Sums mean the same in any order, also where they wrap.
Expr Rewriter::RewriteSum(Expr e) {
  LinearForm sum = LinearForm::Of(e, LinearForm::Reading::kModular);
  for (int round = 0; round < 4 && sum.terms.size() > 1; ++round) {
    std::optional<LinearForm> next = RejoinDigits(sum);
    next = next ? next : CancelExtrema(sum);
    next = next ? next : AbsorbIntoExtremum(sum);
    if (!next) {
      break;
    }
    sum = *std::move(next);
  }
  const Expr result = sum.ToExpr(context_);
  return LosesExactness(e, result) ? e : result;
}

Expr Rewriter::RewriteCast(Expr e) {
  const Expr a = e.operand(0);
  if (!e.type().is_integer() || !a.type().is_integer()) {
    return e;
  }
  if (a.op() == Op::kCast && a.operand(0).type().is_integer()) {
    const Expr source = a.operand(0);
    if (e.type().bits() <= a.type().bits() ||
        prover_.Within(source, ValueRange::Of(a.type()))) {
      const Expr direct = Cast(e.type().scalar(), source);
      return direct == source ? source : RewriteCast(direct);
    }
  }
  // Narrow arithmetic that cannot wrap joins the index form.
  const bool widens = e.type() == kIndexType && a.type().bits() < 64 &&
                      Op::kAdd <= a.op() && a.op() <= Op::kNeg &&
                      !a.may_wrap() && !a.Has(Expr::kTouchesMemory);
  if (!widens) {
    return e;
  }
  std::vector<Expr> operands;
  for (Expr operand : a.operands()) {
    operands.push_back(Cast(Scalar::kI64, operand));
  }
  return Simplify(context_.Make(a.op(), kIndexType, operands));
}

Expr Rewriter::RewriteVector(Expr e) {
  if (e.op() == Op::kRamp) {
    return e.operand(1).Is(0) ? Splat(e.operand(0), e.type()) : e;
  }
  if (e.op() == Op::kShuffle && e.operand(0).op() == Op::kBroadcast) {
    return Splat(e.operand(0).operand(0), e.type());
  }
  if (!IsLanewise(e.op())) {
    return e;
  }
  std::vector<Expr> scalars;
  for (Expr operand : e.operands()) {
    if (operand.op() == Op::kBroadcast) {
      scalars.push_back(operand.operand(0));
    }
  }
  if (scalars.size() == e.operands().size()) {
    return Splat(Simplify(context_.Make(e.op(), e.type().element(), scalars)),
                 e.type());
  }
  const bool linear = e.op() == Op::kAdd || e.op() == Op::kSub ||
                      (e.op() == Op::kMul && !scalars.empty());
  if (!linear || !e.type().is_integer()) {
    return e;
  }
  const auto a = AsRamp(e.operand(0));
  const auto b = AsRamp(e.operand(1));
  if (!a || !b) {
    return e;
  }
  const Expr base = Simplify(Binary(e.op(), a->first, b->first));
  const Expr stride =
      e.op() != Op::kMul
          ? Binary(e.op(), a->second, b->second)
          : (e.operand(0).op() == Op::kRamp ? *a : *b).second * scalars[0];
  const Expr operands[] = {base, Simplify(stride)};
  return RewriteVector(context_.Make(Op::kRamp, e.type(), operands));
}

}  // namespace heddle
