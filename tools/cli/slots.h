// A kernel's parameters, each with its argument for one call.

#ifndef HEDDLE_TOOLS_CLI_SLOTS_H_
#define HEDDLE_TOOLS_CLI_SLOTS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/runtime/argument.h"
#include "heddle/runtime/tensor.h"
#include "heddle/tools/arrays/picture_array.h"

namespace heddle::cli {

struct Slot {
  const std::string& name() const { return parameter->symbol.name(); }
  // A scalar's, or an array's element's.
  Type type() const {
    return array != nullptr ? array->element : parameter->symbol.type();
  }
  bool Is(Array::Role role) const {
    return array != nullptr && array->role == role;
  }
  bool is_input() const { return !Is(Array::Role::kOutput); }
  bool is_result() const {
    return Is(Array::Role::kOutput) || Is(Array::Role::kInout);
  }

  // As declared: "f32[M, K]".
  std::string Declaration() const;
  std::vector<arrays::Extent> DeclaredShape() const;

  void Hold(Tensor value);

  const Parameter* parameter = nullptr;
  const Array* array = nullptr;  // Null for a scalar.

  Argument argument;
  Tensor tensor;         // What an array's argument points to.
  std::string given;     // The text on the command line, if there was any.
  int picture_bits = 0;  // The depth of the picture that it came from, if any.
};

// With no arguments yet. The result refers to the kernel.
std::vector<Slot> SlotsOf(const Kernel& kernel);

std::vector<Argument> ArgumentsOf(std::span<const Slot> slots);

// Slots for a second call, which share the arrays that no call writes.
absl::StatusOr<std::vector<Slot>> Fork(std::span<const Slot> slots);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_SLOTS_H_
