#include "heddle/tools/cli/slots.h"

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::cli {

std::string Slot::Declaration() const {
  if (array == nullptr) {
    return type().ToString();
  }
  const auto append = [](std::string* text, Expr extent) {
    text->append(ToString(extent));
  };
  return absl::StrCat(type().ToString(), "[",
                      absl::StrJoin(array->shape, ", ", append), "]");
}

std::vector<arrays::Extent> Slot::DeclaredShape() const {
  std::vector<arrays::Extent> shape;
  for (const Expr extent : array->shape) {
    shape.push_back({.text = ToString(extent)});
    if (extent.is_const()) {
      shape.back().constant = extent.int_value();
    }
  }
  return shape;
}

void Slot::Hold(Tensor value) {
  tensor = std::move(value);
  argument = tensor.get();
}

std::vector<Slot> SlotsOf(const Kernel& kernel) {
  std::vector<Slot> slots;
  slots.reserve(kernel.parameters.size());
  for (const Parameter& parameter : kernel.parameters) {
    slots.push_back({.parameter = &parameter,
                     .array = parameter.is_array()
                                  ? &kernel.array(parameter.symbol)
                                  : nullptr});
  }
  return slots;
}

std::vector<Argument> ArgumentsOf(std::span<const Slot> slots) {
  std::vector<Argument> arguments;
  arguments.reserve(slots.size());
  for (const Slot& slot : slots) {
    arguments.push_back(slot.argument);
  }
  return arguments;
}

absl::StatusOr<std::vector<Slot>> Fork(std::span<const Slot> slots) {
  std::vector<Slot> fork;
  for (const Slot& slot : slots) {
    fork.push_back({slot.parameter, slot.array, slot.argument});
    if (slot.is_result()) {
      HEDDLE_ASSIGN_OR_RETURN(Tensor copy, arrays::Copy(slot.tensor));
      fork.back().Hold(std::move(copy));
    }
  }
  return fork;
}

}  // namespace heddle::cli
