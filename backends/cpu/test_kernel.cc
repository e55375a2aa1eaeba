#include "heddle/backends/cpu/test_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/edge_values.h"

namespace heddle::cpu {
namespace {

Expr OrAllLanes(Expr mask, Expr index) {
  return mask ? mask
              : Broadcast(index.context().Bool(true), index.type().lanes());
}

bool Agree(Scalar element, interp::Value actual, interp::Value expected,
           TestKernel::Tolerance tolerance) {
  if (!Type(element).is_float()) {
    return actual == expected;
  }
  if (actual.as_float() == 0 && expected.as_float() == 0) {
    return actual == expected || tolerance.zero_sign;
  }
  return test::UlpError(element, actual.as_float(), expected.as_float()) <=
         tolerance.ulps;
}

}  // namespace

Expr Get(Expr pointer, Scalar element, Expr index, Expr mask) {
  return Load(pointer, element, {&index, 1}, OrAllLanes(mask, index));
}

Store Put(Expr pointer, Expr index, Expr value, Expr mask) {
  return {pointer, {index}, value, OrAllLanes(mask, index)};
}

Expr Lanes(Expr base, int64_t stride, int lanes) {
  return lanes == 1 ? base : Ramp(base, base.context().Index(stride), lanes);
}

Values Count(Scalar element, int64_t first, int64_t size) {
  Values values;
  for (int64_t i = first; i < first + size; ++i) {
    values.push_back(interp::Convert(
        kIndexType, element,
        interp::Value::Int(element == Scalar::kBool ? i % 3 : i)));
  }
  return values;
}

std::vector<std::string> Runnable(const std::vector<std::string>& targets) {
  std::vector<std::string> runnable = targets;
  std::erase_if(runnable, [](const std::string& target) {
    return !ProbeTarget(target).ok();
  });
  return runnable;
}

TestKernel::TestKernel()
    : function_{.context = std::make_shared<Context>(),
                .name = "test",
                .strict = true} {}

Expr TestKernel::Array(std::string name, Scalar element, Values values,
                       Tolerance tolerance) {
  const Expr handle = context().NewVar(name, Scalar::kHandle);
  const Expr pointer = context().NewVar(std::move(name), Scalar::kPointer);
  function_.parameters.push_back(handle);
  function_.buffer_map.push_back({.handle = handle,
                                  .buffer = {pointer, element},
                                  .rank = 1,
                                  .access = BufferBinding::Access::kReadWrite});
  function_.body.insert(function_.body.begin(),
                        Let{pointer, ReadTensor(handle, TensorField::kData)});
  parameters_.push_back({pointer, element, std::move(values), tolerance});
  return pointer;
}

Expr TestKernel::Array(std::string name, Scalar element, Values values) {
  return Array(std::move(name), element, std::move(values), {});
}

Expr TestKernel::Opaque(int64_t value) {
  parameters_.push_back({.values = {interp::Value::Int(value)}});
  return function_.parameters.emplace_back(context().NewVar("n", kIndexType));
}

std::vector<Argument> TestKernel::FreshArguments(bool guard_before) {
  std::vector<Argument> arguments;
  for (Parameter& parameter : parameters_) {
    if (!parameter.pointer) {
      arguments.emplace_back(parameter.values[0].as_int());
      continue;
    }
    const int64_t size = std::ssize(parameter.values);
    parameter.tensor = std::make_unique<test::GuardedTensor>(
        parameter.element, std::vector{size},
        test::GuardedTensor::Placement{.guard_before = guard_before});
    for (int64_t i = 0; i < size; ++i) {
      parameter.tensor->Set(i, parameter.values[i]);
    }
    arguments.emplace_back(parameter.tensor->get());
  }
  return arguments;
}

absl::Status TestKernel::Run(std::string_view target) {
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(target));
  HEDDLE_ASSIGN_OR_RETURN(const auto executable, backend->Build(function_));
  HEDDLE_RETURN_IF_ERROR(
      executable->Call(FreshArguments(/*guard_before=*/true)));
  return executable->Call(FreshArguments(/*guard_before=*/false));
}

Values TestKernel::Result(Expr pointer) const {
  const test::GuardedTensor& tensor =
      *std::ranges::find(parameters_, pointer, &Parameter::pointer)->tensor;
  Values values;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    values.push_back(tensor.Get(i));
  }
  return values;
}

std::string TestKernel::Differences(std::string_view target) {
  if (const absl::Status status =
          interp::RunLoops(function_, FreshArguments(false));
      !status.ok()) {
    return "interpreted: " + status.ToString();
  }
  std::vector<Values> expected;
  expected.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) {
    expected.push_back(parameter.pointer ? Result(parameter.pointer)
                                         : Values());
  }
  if (const absl::Status status = Run(target); !status.ok()) {
    return "compiled: " + status.ToString();
  }
  std::string report;
  for (size_t p = 0; p < parameters_.size(); ++p) {
    const Parameter& parameter = parameters_[p];
    const Scalar element = parameter.element;
    for (int64_t i = 0; i < std::ssize(expected[p]); ++i) {
      const interp::Value actual = parameter.tensor->Get(i);
      if (!Agree(element, actual, expected[p][i], parameter.tolerance)) {
        absl::StrAppend(&report, parameter.pointer.name(), "[", i, "] is ",
                        interp::ToString(element, actual), ", not ",
                        interp::ToString(element, expected[p][i]), "\n");
        break;
      }
    }
  }
  return report;
}

std::string TestKernel::Show(std::string_view target, Listing listing) const {
  return CreateBackend(target).value()->Show(function_, listing).value();
}

}  // namespace heddle::cpu
