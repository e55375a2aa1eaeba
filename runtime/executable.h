// A compiled kernel, loaded and ready to call.

#ifndef HEDDLE_RUNTIME_EXECUTABLE_H_
#define HEDDLE_RUNTIME_EXECUTABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "heddle/runtime/argument.h"

namespace heddle {

class Executable {
 public:
  virtual ~Executable() = default;

  // Returns when the outputs are written. Tensors may have any strides. A fault
  // of the caller's or in the data is kInvalidArgument, and names its cause.
  // Several threads may call at once.
  virtual absl::Status Call(std::span<const Argument> arguments) const = 0;

  // The same, as in `(*blur)(image, 0.5f, result)`. An array is a TensorView, a
  // TypedTensor, a Tensor, or a DLTensor or a pointer to one.
  template <typename... Values>
  absl::Status operator()(Values&&... values) const {
    std::array<Argument, sizeof...(Values)> arguments;
    [[maybe_unused]] std::array<DLTensor, sizeof...(Values)> tensors;
    [[maybe_unused]] size_t i = 0;
    absl::Status status;
    ((status.Update(Pass(values, i, tensors[i], arguments[i])), ++i), ...);
    return status.ok() ? Call(arguments) : status;
  }

 protected:
  // The name of that parameter if there is one and the kernel writes it, or
  // else nothing. It is how const elements are kept from being written.
  virtual std::string_view WrittenParameter(size_t /*position*/) const {
    return {};
  }

 private:
  // `tensor` is room for a description that `value` does not hold itself.
  template <typename T>
  absl::Status Pass(T& value, size_t position, DLTensor& tensor,
                    Argument& argument) const {
    using Plain = std::remove_const_t<T>;
    if constexpr (requires { value.ToDlpack(); }) {
      argument = &(tensor = value.ToDlpack());
      if constexpr (std::is_const_v<
                        std::remove_pointer_t<decltype(value.data())>>) {
        if (const std::string_view name = WrittenParameter(position);
            !name.empty()) {
          return absl::InvalidArgumentError(
              "error: `" + std::string(name) +
              "` is written, but its elements are const");
        }
      }
    } else if constexpr (requires { argument = value.get(); }) {
      argument = value.get();
    } else if constexpr (std::is_same_v<Plain, DLTensor>) {
      argument = &(tensor = value);
    } else if constexpr (std::is_convertible_v<T, const DLTensor*>) {
      // A call writes elements, but never a description.
      argument = const_cast<DLTensor*>(static_cast<const DLTensor*>(value));
    } else if constexpr (std::is_same_v<Plain, bool> ||
                         std::is_same_v<Plain, Argument>) {
      argument = value;
    } else if constexpr (std::is_integral_v<T>) {
      argument =
          std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{value};
    } else {
      static_assert(std::is_convertible_v<T, double>,
                    "an argument is a tensor or a number");
      argument = static_cast<double>(value);
    }
    return absl::OkStatus();
  }
};

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_EXECUTABLE_H_
