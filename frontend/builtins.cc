#include "heddle/frontend/builtins.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/operators.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::frontend {
namespace {

using heddle::syntax::kReducers;

enum class Form : uint8_t {
  kOperation,
  kExtreme,  // Of `arity` or more arguments.
  kClamp,
  kIsNan,
  kSelect,
  kCast,
  kSaturate,
};

struct Builtin {
  std::string_view name;
  size_t arity = 1;
  Form form = Form::kOperation;
  Op op = Op::kCast;
  Scalar type = Scalar::kBool;
};

constexpr Builtin kBuiltins[] = {
    {"min", 2, Form::kExtreme, Op::kMin},
    {"max", 2, Form::kExtreme, Op::kMax},
    {"fmin", 2, Form::kExtreme, Op::kFmin},
    {"fmax", 2, Form::kExtreme, Op::kFmax},
    {"clamp", 3, Form::kClamp},
    {"isnan", 1, Form::kIsNan},
    {"select", 3, Form::kSelect},
    {"abs", 1, Form::kOperation, Op::kAbs},
    {"floor", 1, Form::kOperation, Op::kFloor},
    {"ceil", 1, Form::kOperation, Op::kCeil},
    {"round", 1, Form::kOperation, Op::kRound},
    {"sqrt", 1, Form::kOperation, Op::kSqrt},
    {"rsqrt", 1, Form::kOperation, Op::kRsqrt},
    {"exp", 1, Form::kOperation, Op::kExp},
    {"log", 1, Form::kOperation, Op::kLog},
    {"pow", 2, Form::kOperation, Op::kPow},
    {"sin", 1, Form::kOperation, Op::kSin},
    {"cos", 1, Form::kOperation, Op::kCos},
    {"tanh", 1, Form::kOperation, Op::kTanh},
    {"erf", 1, Form::kOperation, Op::kErf},
    {"fma", 3, Form::kOperation, Op::kFma},
};

constexpr std::string_view kSaturate = "saturate_";

std::optional<Builtin> Find(std::string_view name) {
  if (const auto* found = std::ranges::find(kBuiltins, name, &Builtin::name);
      found != std::end(kBuiltins)) {
    return *found;
  }
  const bool saturates = name.starts_with(kSaturate);
  const std::optional<Scalar> type =
      ParseScalar(name.substr(saturates ? kSaturate.size() : 0));
  if (!type || (saturates && !Type(*type).is_integer())) {
    return std::nullopt;
  }
  return Builtin{.name = name,
                 .form = saturates ? Form::kSaturate : Form::kCast,
                 .type = *type};
}

// Brings all the arguments to one type first, as folding them in pairs would
// give a literal the type of a narrow neighbour.
absl::StatusOr<std::vector<Value>> UnifyAll(Context& context,
                                            std::span<const Value> arguments,
                                            const Location& location) {
  std::vector<Value> values(arguments.begin(), arguments.end());
  if (std::ranges::any_of(values, [](const Value& value) {
        return value.is_typed() && !value.type().is_bool();
      })) {
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> unified,
                            Unify(context, values, location));
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = Value(unified[i], values[i].location());
    }
  }
  return values;
}

absl::StatusOr<Value> FoldExtremes(Context& context, const Builtin& builtin,
                                   std::span<const Value> arguments,
                                   const Location& location) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> values,
                          UnifyAll(context, arguments, location));
  Value result = values[0];
  for (size_t i = 1; i < values.size(); ++i) {
    const Op bound = i == 1 ? Op::kMax : Op::kMin;
    const Op op = builtin.form == Form::kClamp ? bound : builtin.op;
    HEDDLE_ASSIGN_OR_RETURN(result,
                            Apply(context, op, {result, values[i]}, location));
  }
  return result;
}

// A cast from a float saturates by itself.
absl::StatusOr<Value> Saturate(Context& context, Scalar type, Value value,
                               const Location& location) {
  if (value.type().is_integer()) {
    const ValueRange to = ValueRange::Of(type);
    const ValueRange from = ValueRange::Of(value.type());
    if (!value.is_typed() || from.min < to.min) {
      const Value least(Literal::Integer(to.min), location);
      HEDDLE_ASSIGN_OR_RETURN(
          value, Apply(context, Op::kMax, {value, least}, location));
    }
    if (!value.is_typed() || from.max > to.max) {
      const Value greatest(Literal::Integer(to.max), location);
      HEDDLE_ASSIGN_OR_RETURN(
          value, Apply(context, Op::kMin, {value, greatest}, location));
    }
  }
  return WithinDepth(ExplicitCast(context, value, type), location);
}

}  // namespace

bool IsBuiltin(std::string_view name) { return Find(name).has_value(); }

std::vector<std::string> BuiltinNames() {
  std::vector<std::string> names;
  for (const Builtin& builtin : kBuiltins) {
    names.emplace_back(builtin.name);
  }
  for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
    const Type type = static_cast<Scalar>(i);
    names.push_back(type.ToString());
    if (type.is_integer()) {
      names.push_back(absl::StrCat(kSaturate, type.ToString()));
    }
  }
  return names;
}

absl::StatusOr<Value> CallBuiltin(Context& context, std::string_view name,
                                  std::span<const Value> arguments,
                                  const Location& location) {
  const Builtin builtin = Find(name).value_or(Builtin());
  ABSL_CHECK(builtin.name == name);
  if (builtin.form != Form::kExtreme || arguments.size() < builtin.arity) {
    HEDDLE_RETURN_IF_ERROR(
        CheckArgumentCount(name, builtin.arity, arguments.size(), location));
  }
  const Value& first = arguments[0];
  switch (builtin.form) {
    case Form::kExtreme:
    case Form::kClamp:
      return FoldExtremes(context, builtin, arguments, location);
    case Form::kIsNan:
      return Apply(context, Op::kNe, {first, first}, location);
    case Form::kSelect:
      return Choose(context, first, arguments[1], arguments[2], location);
    case Form::kCast:
      return WithinDepth(ExplicitCast(context, first, builtin.type), location);
    case Form::kSaturate:
      return Saturate(context, builtin.type, first, location);
    case Form::kOperation:
      break;
  }
  return Apply(context, builtin.op, {arguments.begin(), arguments.end()},
               location);
}

std::optional<Reducer> FindReducer(std::string_view name) {
  const auto* found = std::ranges::find(kReducers, name);
  if (found == std::end(kReducers)) {
    return std::nullopt;
  }
  return static_cast<Reducer>(found - std::begin(kReducers));
}

std::vector<std::string> ReducerNames() {
  return {std::begin(kReducers), std::end(kReducers)};
}

absl::Status CheckArgumentCount(std::string_view name, size_t wanted,
                                size_t given, const Location& location) {
  if (wanted == given) {
    return absl::OkStatus();
  }
  Diagnostic error(location,
                   absl::StrCat("`", name, "` takes ", wanted,
                                wanted == 1 ? " argument" : " arguments",
                                ", but has ", given));
  if (given == 1 && FindReducer(name)) {
    error.Help(absl::StrCat("a reduction names its index: `", name,
                            "(i in 0..N: a[i])`"));
  }
  return error.status();
}

}  // namespace heddle::frontend
