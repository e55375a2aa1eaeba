#include "heddle/tools/cli/arguments.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/elements.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/inputs.h"
#include "heddle/tools/cli/scalars.h"
#include "heddle/tools/cli/sizes.h"

namespace heddle::cli {
namespace {

// Harmless as a weight, a count, a divisor or a size.
std::string_view MadeUpScalar(Type type) {
  if (type.is_bool()) {
    return "true";
  }
  return type.is_integer() ? "4" : "0.5";
}

// Made-up integers are below this. A u8 or u16 is likely a pixel, and takes any
// value; the others may be indices, so they stay below every size.
uint64_t IntegerLimit(Type type, const Sizes& sizes) {
  if (type.is_bool()) {
    return 2;
  }
  if (type == Scalar::kU8 || type == Scalar::kU16) {
    return uint64_t{1} << type.bits();
  }
  int64_t limit = 100;
  for (const Sizes::Size& size : sizes.named) {
    limit = std::min(limit, size.value);
  }
  return std::max<int64_t>(limit, 1);
}

// The standard fixes this engine's numbers, though not those of its
// distributions, so a seed means the same everywhere.
void MakeUp(const Tensor& tensor, const Sizes& sizes, std::mt19937_64& random) {
  const arrays::Elements elements(tensor);
  const Type type = elements.type();
  const uint64_t limit = IntegerLimit(type, sizes);
  for (int64_t i = 0; i < elements.size(); ++i) {
    if (type.is_float()) {
      elements.SetFloat(i, static_cast<double>(random() >> 11) * 0x1p-53);
    } else {
      elements.SetInteger(i, random() % limit);
    }
  }
}

absl::Status Allocate(Slot& slot, std::span<const int64_t> shape) {
  absl::StatusOr<Tensor> tensor = arrays::NewTensor(slot.type(), shape);
  if (!tensor.ok()) {
    return ErrorAt(slot.parameter->location,
                   absl::StrCat("not enough memory for `", slot.name(),
                                "`, which here is ",
                                arrays::Describe(slot.type(), shape)));
  }
  slot.Hold(*std::move(tensor));
  return absl::OkStatus();
}

void NoteMadeUp(std::span<const Slot> slots, const Sizes& sizes,
                uint64_t seed) {
  std::vector<std::string> scalars;
  std::vector<std::string> tensors;
  for (const Slot& slot : slots) {
    if (!slot.is_input() || !slot.given.empty()) {
      continue;
    }
    if (slot.array == nullptr) {
      scalars.push_back(
          absl::StrCat(slot.name(), "=", MadeUpScalar(slot.type())));
    } else {
      tensors.push_back(
          absl::StrCat(slot.name(), ": ", arrays::Describe(slot.tensor)));
    }
  }
  std::string defaults;
  for (const Sizes::Size& size : sizes.named) {
    if (size.origin.empty()) {
      absl::StrAppend(&defaults, " --size ", size.variable.name(), "=",
                      size.value);
    }
  }
  if (!tensors.empty()) {
    Note(absl::StrCat("made up ", absl::StrJoin(tensors, ", "),
                      ", with --seed ", seed, defaults));
  }
  if (!scalars.empty()) {
    Note("made up " + absl::StrJoin(scalars, " "));
  }
}

}  // namespace

absl::StatusOr<std::map<std::string, int64_t>> FillSlots(
    const Kernel& kernel, const Options& options, std::span<Slot> slots) {
  HEDDLE_RETURN_IF_ERROR(ReadInputs(options.inputs, slots));
  for (Slot& slot : slots) {
    if (slot.array == nullptr && slot.given.empty()) {
      HEDDLE_ASSIGN_OR_RETURN(
          slot.argument,
          ParseScalarArgument(MadeUpScalar(slot.type()), slot.type()));
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(const Sizes sizes,
                          SettleSizes(kernel, slots, options.sizes));
  for (size_t i = 0; i < slots.size(); ++i) {
    Slot& slot = slots[i];
    if (slot.array != nullptr && slot.given.empty()) {
      HEDDLE_RETURN_IF_ERROR(Allocate(slot, sizes.shapes[i]));
      if (slot.is_input()) {
        // A stream each, so that giving one input leaves the others the same.
        std::mt19937_64 random(options.seed * slots.size() + i);
        MakeUp(slot.tensor, sizes, random);
      }
    }
  }
  NoteMadeUp(slots, sizes, options.seed);
  std::map<std::string, int64_t> values;
  for (const Sizes::Size& size : sizes.named) {
    values[size.variable.name()] = size.value;
  }
  for (const Slot& slot : slots) {
    if (const auto* value = std::get_if<int64_t>(&slot.argument)) {
      values[slot.name()] = *value;
    }
  }
  return values;
}

absl::Status CheckInputs(const Kernel& kernel, std::span<const Slot> slots) {
  std::vector<Argument> inputs;
  for (const Slot& slot : slots) {
    if (slot.is_input()) {
      inputs.push_back(slot.argument);
    }
  }
  return interp::OutputShapes(kernel, inputs).status();
}

}  // namespace heddle::cli
