#include "heddle/backends/interp/call.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::interp {
namespace {

bool IsWritten(const Array& array) {
  return array.role == Array::Role::kInout ||
         array.role == Array::Role::kOutput;
}

absl::Status Bind(const Kernel& kernel, Expr parameter,
                  const Argument& argument, CheckedCall& call) {
  if (parameter.type() != Scalar::kBuffer) {
    HEDDLE_ASSIGN_OR_RETURN(call.values[parameter],
                            ScalarArgument(parameter, argument));
    return absl::OkStatus();
  }
  const Array& array = kernel.array(parameter);
  HEDDLE_ASSIGN_OR_RETURN(View view, View::Of(parameter.name(), argument));
  HEDDLE_RETURN_IF_ERROR(view.ExpectType(array.element, array.shape.size()));
  for (size_t d = 0; d < array.shape.size(); ++d) {
    if (array.role != Array::Role::kOutput &&
        std::ranges::find(kernel.sizes, array.shape[d]) != kernel.sizes.end()) {
      call.values.try_emplace(array.shape[d], Value::Int(view.shape[d]));
    }
  }
  call.arrays.emplace(parameter, std::move(view));
  return absl::OkStatus();
}

absl::Status CheckAssumption(const Assumption& assumption,
                             ExprMap<Value>& values) {
  HEDDLE_ASSIGN_OR_RETURN(const Value holds,
                          EvaluateArithmetic(assumption.condition, values));
  if (holds.as_bool()) {
    return absl::OkStatus();
  }
  std::string message = "this assumption does not hold";
  const char* separator = " for ";
  for (Expr variable : FreeVars(assumption.condition)) {
    absl::StrAppend(&message, separator, "`", variable.name(),
                    "` = ", ToString(variable.type(), values[variable]));
    separator = ", ";
  }
  return ErrorAt(assumption.location, message);
}

absl::Status CheckShape(const Array& array, ExprMap<Value>& values,
                        ExprMap<View>& arrays) {
  std::vector<int64_t> shape;
  for (Expr size : array.shape) {
    HEDDLE_ASSIGN_OR_RETURN(const Value value,
                            EvaluateArithmetic(size, values));
    shape.push_back(value.as_int());
  }
  HEDDLE_ASSIGN_OR_RETURN(
      View dense, View::Dense(array.symbol.name(), array.element, shape));
  return arrays.try_emplace(array.symbol, std::move(dense))
      .first->second.ExpectShape(shape);
}

// Arrays with no data have no place yet, and so overlap nothing.
absl::Status CheckOverlaps(const Kernel& kernel, const ExprMap<View>& arrays) {
  for (const Array& array : kernel.arrays) {
    const View& written = arrays.at(array.symbol);
    if (!IsWritten(array) || written.data == nullptr) {
      continue;
    }
    for (const Parameter& other : kernel.parameters) {
      if (other.is_array() && other.symbol != array.symbol &&
          arrays.at(other.symbol).data != nullptr) {
        HEDDLE_RETURN_IF_ERROR(ExpectApart(written, arrays.at(other.symbol)));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CheckedCall> CheckCall(const Kernel& kernel,
                                      std::span<const Argument> arguments,
                                      bool with_outputs) {
  size_t count = kernel.parameters.size();
  if (!with_outputs) {
    count -=
        std::ranges::count(kernel.arrays, Array::Role::kOutput, &Array::role);
  }
  if (arguments.size() != count) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: `", kernel.name, "` takes ", count,
                     with_outputs ? " arguments" : " inputs",
                     ", but was given ", arguments.size()));
  }
  CheckedCall call;
  for (size_t i = 0; i < count; ++i) {
    HEDDLE_RETURN_IF_ERROR(
        Bind(kernel, kernel.parameters[i].symbol, arguments[i], call));
  }
  ExprMap<Value> memo = call.values;
  for (const Assumption& assumption : kernel.assumptions) {
    HEDDLE_RETURN_IF_ERROR(CheckAssumption(assumption, memo));
  }
  for (const Array& array : kernel.arrays) {
    HEDDLE_RETURN_IF_ERROR(CheckShape(array, memo, call.arrays));
  }
  HEDDLE_RETURN_IF_ERROR(CheckOverlaps(kernel, call.arrays));
  return call;
}

absl::StatusOr<Value> EvaluateArithmetic(Expr e, ExprMap<Value>& values) {
  if (e.is_const()) {
    return Value::Of(e);
  }
  if (const auto found = values.find(e); found != values.end()) {
    return found->second;
  }
  if (e.is_var()) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: `", e.name(), "` has no value"));
  }
  if (e.op() > Op::kFma) {
    return absl::InternalError(
        absl::StrCat("`", OpName(e.op()), "` in a size or an assumption"));
  }
  Value operands[3];
  for (size_t i = 0; i < e.operands().size(); ++i) {
    HEDDLE_ASSIGN_OR_RETURN(operands[i],
                            EvaluateArithmetic(e.operands()[i], values));
  }
  const Type type = e.operands().back().type();
  return values[e] = e.op() == Op::kCast ? Convert(type, e.type(), operands[0])
                                         : Apply(e.op(), type, operands[0],
                                                 operands[1], operands[2]);
}

}  // namespace heddle::interp
