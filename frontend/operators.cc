#include "heddle/frontend/operators.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::frontend {
namespace {

// A choice between more literals than this takes its default type, so that
// walking its arms stays cheap.
constexpr int kMaxOpenArms = 256;

std::string Spelling(Op op) {
  const auto* symbol = heddle::syntax::FindOperator(op);
  return absl::StrCat("`", symbol != nullptr ? symbol->text : OpName(op), "`");
}

bool IsBool(const Value& value) { return value.type().is_bool(); }
bool IsTypedNumber(const Value& value) {
  return value.is_typed() && !IsBool(value);
}

// A bool as 0 or 1, with its type still open.
Value AsNumber(const Value& value) {
  if (!IsBool(value)) {
    return value;
  }
  const Location& at = value.location();
  if (value.is_literal()) {
    return {Literal::Integer(value.literal().integer), at};
  }
  return Value::Choice(value.expr(), {Literal::Integer(1), at},
                       {Literal::Integer(0), at}, at);
}

Value AsFloat(const Value& open) {
  return *open.MapLiterals([](const Value& arm) {
    return Value(Literal::Float(arm.literal().ToDouble()), arm.location());
  });
}

absl::StatusOr<Value> ApplyToBools(Context& context, Op op,
                                   std::span<const Value> operands,
                                   const Location& location) {
  HEDDLE_ASSIGN_OR_RETURN(const Expr a, ToCondition(context, operands.front()));
  HEDDLE_ASSIGN_OR_RETURN(const Expr b, ToCondition(context, operands.back()));
  if (op == Op::kNot || op == Op::kBitNot) {
    return operands[0].is_literal() ? Value(Literal::Bool(a.Is(0)), location)
                                    : WithinDepth(Not(a), location);
  }
  const bool conjoins = op == Op::kAnd || op == Op::kBitAnd;
  const bool disjoins = op == Op::kOr || op == Op::kBitOr;
  const bool compares = Op::kEq <= op && op <= Op::kLe;
  if (!conjoins && !disjoins && !compares && op != Op::kBitXor) {
    return Diagnostic(location, Spelling(op) +
                                    " needs a number: bool has no "
                                    "arithmetic of its own")
        .Help("cast it, as in `i32(condition)`, or use `and`, `or` and `not`")
        .status();
  }
  const Op bitwise = conjoins ? Op::kBitAnd : (disjoins ? Op::kBitOr : op);
  if (std::ranges::all_of(operands, &Value::is_literal)) {
    const Literal literals[] = {operands[0].literal(), operands[1].literal()};
    HEDDLE_ASSIGN_OR_RETURN(const Literal result,
                            Fold(bitwise, literals, location));
    return Value(Literal::Bool(result.integer != 0), location);
  }
  if (op == Op::kEq || op == Op::kNe || op == Op::kBitXor) {
    return WithinDepth(op == Op::kEq ? Eq(a, b) : Ne(a, b), location);
  }
  // Only an access can tell `&` from the lazy `and`.
  if (!compares && (op != bitwise || !b.Has(Expr::kTouchesMemory))) {
    return WithinDepth(conjoins ? And(a, b) : Or(a, b), location);
  }
  const Expr left = Cast(Scalar::kU8, a);
  const Expr result = Binary(op, left, Cast(Scalar::kU8, b));
  return WithinDepth(compares ? result : Ne(result, 0), location);
}

// All operands are literals, but for at most one choice between literals.
absl::StatusOr<Value> ApplyToLiterals(Op op, std::span<const Value> operands,
                                      const Location& location) {
  std::vector<Literal> literals;
  size_t varying = 0;
  for (const Value& operand : operands) {
    varying = operand.is_choice() ? literals.size() : varying;
    literals.push_back(operand.literal());
  }
  HEDDLE_ASSIGN_OR_RETURN(const Value result,
                          operands[varying].MapLiterals(
                              [&](const Value& arm) -> absl::StatusOr<Value> {
                                literals[varying] = arm.literal();
                                HEDDLE_ASSIGN_OR_RETURN(
                                    const Literal folded,
                                    Fold(op, literals, location));
                                return Value(folded, location);
                              }));
  return result.is_typed() ? WithinDepth(result.expr(), location)
                           : result.At(location);
}

Expr Build(Op op, std::vector<Expr> operands) {
  if (operands[0].type().is_integer()) {
    switch (op) {
      case Op::kFloor:
      case Op::kCeil:
      case Op::kRound:
        return operands[0];
      case Op::kFloorDiv:
        return operands[0] / operands[1];
      case Op::kFmin:
        return Min(operands[0], operands[1]);
      case Op::kFmax:
        return Max(operands[0], operands[1]);
      default:
        break;
    }
    if (op >= Op::kSqrt) {
      for (Expr& operand : operands) {
        operand = Cast(Scalar::kF32, operand);
      }
    }
  }
  if (operands.size() == 3) {
    return Fma(operands[0], operands[1], operands[2]);
  }
  return operands.size() == 1 ? Unary(op, operands[0])
                              : Binary(op, operands[0], operands[1]);
}

}  // namespace

absl::StatusOr<Value> Apply(Context& context, Op op,
                            std::vector<Value> operands,
                            const Location& location) {
  if ((Op::kAnd <= op && op <= Op::kNot) ||
      std::ranges::all_of(operands, IsBool)) {
    return ApplyToBools(context, op, operands, location);
  }
  for (const Value& operand : operands) {
    if (Op::kShl <= op && op <= Op::kBitNot && operand.type().is_float()) {
      Diagnostic error(
          operand.location(),
          absl::StrCat(Spelling(op), " needs integers, but this is ",
                       operand.Describe()));
      if (op == Op::kBitXor) {
        error.Help("a power is `pow(x, y)`");
      }
      return error.status();
    }
  }
  if (std::ranges::none_of(operands, IsTypedNumber)) {
    std::ranges::transform(operands, operands.begin(), AsNumber);
    if (std::ranges::count_if(operands, &Value::is_choice) <= 1) {
      return ApplyToLiterals(op, operands, location);
    }
  } else if (op >= Op::kSqrt) {
    // The operation is on floats, so `pow(byte, -1)` needs no -1 in a u8.
    for (Value& operand : operands) {
      operand = operand.is_typed() ? operand : AsFloat(operand);
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(std::vector<Expr> unified,
                          Unify(context, operands, location));
  return WithinDepth(Build(op, std::move(unified)), location);
}

absl::StatusOr<Value> Choose(Context& context, const Value& condition,
                             const Value& if_true, const Value& if_false,
                             const Location& location) {
  HEDDLE_ASSIGN_OR_RETURN(const Expr test, ToCondition(context, condition));
  Value arms[] = {if_true, if_false};
  const int chosen = test.Is(1) ? 0 : 1;
  if (std::ranges::all_of(arms, IsBool)) {
    if (condition.is_literal()) {
      return arms[chosen].At(location);
    }
  } else if (std::ranges::none_of(arms, IsTypedNumber) &&
             if_true.arms() + if_false.arms() <= kMaxOpenArms) {
    const bool is_float =
        if_true.type().is_float() || if_false.type().is_float();
    for (Value& arm : arms) {
      arm = is_float ? AsFloat(AsNumber(arm)) : AsNumber(arm);
    }
    return condition.is_literal()
               ? arms[chosen].At(location)
               : Value::Choice(test, arms[0], arms[1], location);
  }
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> unified,
                          Unify(context, arms, location));
  return WithinDepth(condition.is_literal()
                         ? unified[chosen]
                         : Select(test, unified[0], unified[1]),
                     location);
}

absl::StatusOr<Range> MakeRange(Expr index, std::span<const Value> bounds,
                                bool reverse) {
  Context& context = index.context();
  Range range = {.index = index, .step = context.Index(1), .reverse = reverse};
  HEDDLE_ASSIGN_OR_RETURN(range.begin, ToIndex(context, bounds[0], "a bound"));
  HEDDLE_ASSIGN_OR_RETURN(range.end, ToIndex(context, bounds[1], "a bound"));
  if (bounds.size() > 2) {
    HEDDLE_ASSIGN_OR_RETURN(range.step, ToIndex(context, bounds[2], "a step"));
    if (range.step.is_const() && range.step.int_value() <= 0) {
      return Diagnostic(bounds[2].location(),
                        absl::StrCat("a step must be positive, but this is ",
                                     range.step.int_value()))
          .Help("`low..high reverse` counts down")
          .status();
    }
  }
  return range;
}

absl::StatusOr<Value> Reduce(Reducer reducer, std::vector<Range> ranges,
                             Expr where, const Value& operand,
                             const Location& location) {
  const bool logical = reducer == Reducer::kAny || reducer == Reducer::kAll;
  if (!logical && IsBool(operand)) {
    return Diagnostic(operand.location(),
                      "this reduction needs a number: bool has no arithmetic "
                      "of its own")
        .Help("cast it, as in `i32(condition)`, or use `any` or `all`")
        .status();
  }
  if ((reducer == Reducer::kArgmax || reducer == Reducer::kArgmin) &&
      ranges.size() != 1) {
    return ErrorAt(location, "`argmax` and `argmin` take exactly one index");
  }
  Context& context = where.context();
  HEDDLE_ASSIGN_OR_RETURN(const Expr body, logical
                                               ? ToCondition(context, operand)
                                               : Settle(context, operand));
  return WithinDepth(
      Reduction{reducer, std::move(ranges), where, body}.ToExpr(), location);
}

absl::StatusOr<Value> WithinDepth(Expr e, const Location& location) {
  if (e.depth() <= kMaxExpressionDepth) {
    return Value(e, location);
  }
  return Diagnostic(location, absl::StrCat("this expression is a chain of more "
                                           "operations than the limit of ",
                                           kMaxExpressionDepth))
      .Help("use a reduction, or name parts of it with `let` or `func`")
      .status();
}

}  // namespace heddle::frontend
