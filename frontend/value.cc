#include "heddle/frontend/value.h"

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

// Whether a `from` becomes a `to` with no cast written.
bool Widens(Type from, Type to) {
  if (from.is_float()) {
    return from == to || (to.is_float() && to.bits() > from.bits());
  }
  return to.is_float() || ValueRange::Of(to).Contains(ValueRange::Of(from));
}

absl::Status NoCommonType(Type a, Type b, const Location& location) {
  Diagnostic error(
      location, absl::StrCat("cannot mix ", a.ToString(), " and ", b.ToString(),
                             ": neither holds every value of the other"));
  for (const Type wide :
       {Scalar::kI16, Scalar::kI32, Scalar::kI64, Scalar::kF32}) {
    if (wide.is_float() == a.is_float() && Widens(a, wide) && Widens(b, wide)) {
      return error
          .Help(absl::StrCat("cast one side: `", wide.ToString(),
                             "(...)` holds both"))
          .status();
    }
  }
  return error.Help("cast one side to the other's type").status();
}

// Gives `type` to a value that has none. `reason` says where it comes from.
absl::StatusOr<Expr> GiveType(Context& context, const Value& value, Type type,
                              std::string_view reason) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Value typed,
      value.MapLiterals([&](const Value& arm) -> absl::StatusOr<Value> {
        const Literal& literal = arm.literal();
        if (literal.Fits(type)) {
          return Value(literal.CastTo(context, type), arm.location());
        }
        Diagnostic error(arm.location(),
                         absl::StrCat(literal.ToString(), " does not fit ",
                                      type.ToString(), reason));
        if (type.is_integer() && literal.is_integer()) {
          const ValueRange range = ValueRange::Of(type);
          error.Help(absl::StrCat(
              type.ToString(), " holds ",
              Literal::Integer(range.min).ToString(), " to ",
              Literal::Integer(range.max).ToString(),
              ": use a wider type, or cast the literal to wrap it"));
        }
        return error.status();
      }));
  return typed.expr();
}

}  // namespace

struct Value::Arms {
  Expr condition;
  Value if_true;
  Value if_false;
  int count = 0;
};

Value Value::Choice(Expr condition, Value if_true, Value if_false,
                    Location location) {
  Value value(if_true.literal_, std::move(location));
  const int count = if_true.arms() + if_false.arms();
  value.choice_ = std::make_shared<Arms>(
      Arms{condition, std::move(if_true), std::move(if_false), count});
  return value;
}

int Value::arms() const { return is_choice() ? choice_->count : 1; }

Type Value::type() const {
  if (is_typed()) {
    return expr_.type();
  }
  if (literal_.is_bool()) {
    return Scalar::kBool;
  }
  return literal_.is_float() ? Scalar::kF32 : Scalar::kI32;
}

std::optional<Literal> Value::constant() const {
  if (is_literal()) {
    return literal_;
  }
  if (is_typed() && expr_.is_const()) {
    return Literal::Of(expr_);
  }
  return std::nullopt;
}

std::string Value::Describe() const {
  if (is_typed() || type().is_bool()) {
    const std::string name = type().ToString();
    return (name[0] == 'i' || name[0] == 'f' ? "an " : "a ") + name;
  }
  return literal_.is_float() ? "a float literal" : "an integer literal";
}

Value Value::At(Location location) const {
  Value value = *this;
  value.location_ = std::move(location);
  return value;
}

absl::StatusOr<Value> Value::MapLiterals(
    absl::FunctionRef<absl::StatusOr<Value>(const Value&)> f) const {
  if (!is_choice()) {
    return f(*this);
  }
  HEDDLE_ASSIGN_OR_RETURN(Value a, choice_->if_true.MapLiterals(f));
  HEDDLE_ASSIGN_OR_RETURN(Value b, choice_->if_false.MapLiterals(f));
  const Expr condition = choice_->condition;
  if (!a.is_typed() && !a.type().is_bool()) {
    return Choice(condition, std::move(a), std::move(b), location_);
  }
  const Expr if_true = ExplicitCast(condition.context(), a, a.type().scalar());
  const Expr if_false = ExplicitCast(condition.context(), b, a.type().scalar());
  return Value(Select(condition, if_true, if_false), location_);
}

Expr ExplicitCast(Context& context, const Value& value, Scalar type) {
  if (!value.is_typed()) {
    return value
        .MapLiterals([&](const Value& arm) {
          return Value(arm.literal().CastTo(context, type), arm.location());
        })
        ->expr();
  }
  const Expr e = value.expr();
  return type == Scalar::kBool && !e.type().is_bool() ? Ne(e, 0)
                                                      : Cast(type, e);
}

absl::StatusOr<Expr> Convert(Context& context, const Value& value, Scalar type,
                             std::string_view destination) {
  const Type to = type;
  if (!value.is_typed() && (to.is_float() || !value.type().is_float())) {
    return GiveType(context, value, to,
                    absl::StrCat(", the type of ", destination));
  }
  if (Widens(value.type(), to)) {
    return Cast(type, value.expr());
  }
  const std::string name = to.ToString();
  Diagnostic error(value.location(),
                   absl::StrCat("cannot assign ", value.Describe(), " to ",
                                destination, ", which is ", name));
  if (to.is_integer() && value.type().is_integer()) {
    error.Help(absl::StrCat("`", name, "(...)` wraps, and `saturate_", name,
                            "(...)` clamps"));
  } else {
    error.Help(absl::StrCat("write a cast: `", name, "(...)`"));
  }
  return error.status();
}

absl::StatusOr<Literal> ToConstant(Context& context, const Value& value,
                                   Scalar type, std::string_view name) {
  HEDDLE_RETURN_IF_ERROR(
      Convert(context, value, type, absl::StrCat("`", name, "`")).status());
  const std::optional<Literal> literal = value.constant();
  if (!literal) {
    return ErrorAt(value.location(), "a const must be known at compile time");
  }
  return Literal::Of(literal->CastTo(context, type));
}

absl::StatusOr<Expr> Settle(Context& context, const Value& value) {
  if (value.is_typed()) {
    return value.expr();
  }
  return GiveType(context, value, value.type(),
                  ", the type of a literal that nothing gives another");
}

absl::StatusOr<std::vector<Expr>> Unify(Context& context,
                                        std::span<const Value> operands,
                                        const Location& location) {
  Type type = Scalar::kBool;
  for (const Value& operand : operands) {
    if (operand.is_typed() && Widens(type, operand.type())) {
      type = operand.type();
    }
  }
  for (const Value& operand : operands) {
    const bool decides =
        type.is_bool() || (operand.type().is_float() && !type.is_float());
    if (!operand.is_typed() && decides) {
      type = operand.type();
    }
  }
  std::vector<Expr> unified;
  for (const Value& operand : operands) {
    if (!operand.is_typed()) {
      HEDDLE_ASSIGN_OR_RETURN(
          unified.emplace_back(),
          GiveType(context, operand, type, ", the type of the operation"));
    } else if (Widens(operand.type(), type)) {
      unified.push_back(Cast(type.scalar(), operand.expr()));
    } else {
      return NoCommonType(type, operand.type(), location);
    }
  }
  return unified;
}

absl::StatusOr<Expr> ToIndex(Context& context, const Value& value,
                             std::string_view what) {
  if (!value.type().is_integer()) {
    return Diagnostic(value.location(),
                      absl::StrCat(what, " must be an integer, but this is ",
                                   value.Describe()))
        .Help("write a cast: `i64(...)`")
        .status();
  }
  if (!value.is_typed()) {
    return GiveType(context, value, kIndexType,
                    absl::StrCat(", the type of ", what));
  }
  Expr e = value.expr();
  constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();
  if (e.range().max > kGreatest) {
    e = Min(e, kGreatest);
  }
  return e.is_const() ? context.Index(e.int_value()) : Cast(Scalar::kI64, e);
}

absl::StatusOr<Expr> ToCondition(Context& context, const Value& value) {
  if (!value.type().is_bool()) {
    return Diagnostic(
               value.location(),
               "a condition must be a bool, but this is " + value.Describe())
        .Help("compare it, as in `x != 0`")
        .status();
  }
  return Settle(context, value);
}

}  // namespace heddle::frontend
