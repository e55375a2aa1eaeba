#include "heddle/backends/interp/interpreter.h"

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/backends/interp/call.h"
#include "heddle/backends/interp/machine.h"
#include "heddle/ir/status_macros.h"

namespace heddle::interp {
namespace {

// Room for a chain of about a million funcs. Pages cost nothing until touched.
constexpr size_t kStackBytes = size_t{1} << 30;
constexpr size_t kLeastStackBytes = size_t{1} << 23;

absl::Status OnBigStack(const std::function<absl::Status()>& work) {
  struct Job {
    const std::function<absl::Status()>& work;
    absl::Status status;
  } job = {work};
  auto start = [](void* argument) -> void* {
    Job& job = *static_cast<Job*>(argument);
    job.status = job.work();
    return nullptr;
  };
  // Address space may be rationed.
  for (size_t bytes = kStackBytes; bytes >= kLeastStackBytes; bytes /= 2) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_t thread;
    const int error = pthread_create(&thread, &attributes, start, &job);
    pthread_attr_destroy(&attributes);
    if (error == 0) {
      pthread_join(thread, nullptr);
      return job.status;
    }
  }
  return absl::ResourceExhaustedError(
      "error: cannot start a thread for the interpreter");
}

}  // namespace

absl::Status Run(const Kernel& kernel, std::span<const Argument> arguments) {
  return OnBigStack([&]() -> absl::Status {
    HEDDLE_ASSIGN_OR_RETURN(CheckedCall call, CheckCall(kernel, arguments,
                                                        /*with_outputs=*/true));
    return Execute(kernel, std::move(call));
  });
}

absl::StatusOr<std::vector<std::vector<int64_t>>> OutputShapes(
    const Kernel& kernel, std::span<const Argument> inputs) {
  HEDDLE_ASSIGN_OR_RETURN(const CheckedCall call,
                          CheckCall(kernel, inputs, /*with_outputs=*/false));
  std::vector<std::vector<int64_t>> shapes;
  for (size_t i = inputs.size(); i < kernel.parameters.size(); ++i) {
    shapes.push_back(call.arrays.at(kernel.parameters[i].symbol).shape);
  }
  return shapes;
}

absl::StatusOr<int64_t> EvaluateSize(Expr size,
                                     std::span<const Binding> bindings) {
  ExprMap<Value> values;
  for (const Binding& binding : bindings) {
    HEDDLE_ASSIGN_OR_RETURN(values[binding.variable],
                            ScalarArgument(binding.variable, binding.value));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Value value, EvaluateArithmetic(size, values));
  return value.as_int();
}

}  // namespace heddle::interp
