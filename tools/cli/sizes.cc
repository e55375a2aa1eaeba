#include "heddle/tools/cli/sizes.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::cli {
namespace {

using Size = Sizes::Size;
using Shapes = std::vector<std::vector<int64_t>>;

bool IsGivenArray(const Slot& slot) {
  return slot.array != nullptr && !slot.given.empty();
}

Size FromArrays(Expr variable, std::span<const Slot> slots) {
  for (const Slot& slot : slots) {
    for (size_t d = 0; IsGivenArray(slot) && d < slot.array->shape.size();
         ++d) {
      if (slot.array->shape[d] == variable) {
        return {variable, slot.tensor.shape()[d], "`" + slot.name() + "`"};
      }
    }
  }
  return {variable};
}

absl::Status Request(const std::string& name, int64_t value,
                     std::span<const Slot> slots, std::span<Size> sizes) {
  const std::string typed = absl::StrCat(name, "=", value);
  std::vector<std::string> names;
  for (Size& size : sizes) {
    names.push_back(size.variable.name());
    if (names.back() != name) {
      continue;
    }
    if (value >= kSizeLimit) {
      return ErrorAt({}, "`--size " + typed + "` is not below 2^48");
    }
    if (size.origin.empty()) {
      size = {size.variable, value, "--size"};
    } else if (size.value != value) {
      return ErrorAt(
          {}, absl::StrCat("`--size ", typed, "` contradicts ", size.origin,
                           ", which has ", name, " = ", size.value));
    }
    return absl::OkStatus();
  }
  Diagnostic error({}, "the kernel has no size `" + name + "`");
  const auto slot = std::ranges::find(slots, name, &Slot::name);
  if (slot != slots.end() && slot->array == nullptr) {
    return error.Help("it is a parameter: write `" + typed + "`").status();
  }
  return error.Suggest(name, names)
      .Help(names.empty() ? "its shapes are fixed"
                          : "its sizes are " + absl::StrJoin(names, ", "))
      .status();
}

// Asks the interpreter, through a kernel whose inputs are the sizes and the
// scalars and whose outputs are all the arrays. Extents stop at 0: the call
// itself reports a negative one.
absl::StatusOr<Shapes> Evaluate(const Kernel& kernel,
                                std::span<const Slot> slots,
                                std::span<const Size> sizes,
                                std::vector<Assumption> assumptions = {}) {
  Kernel query = {.context = kernel.context,
                  .name = kernel.name,
                  .assumptions = std::move(assumptions)};
  std::vector<Argument> arguments;
  for (const Size& size : sizes) {
    query.parameters.push_back({size.variable});
    arguments.emplace_back(size.value);
  }
  for (const Slot& slot : slots) {
    if (slot.array == nullptr) {
      query.parameters.push_back(*slot.parameter);
      arguments.push_back(slot.argument);
    }
  }
  for (const Slot& slot : slots) {
    if (slot.array != nullptr) {
      query.parameters.push_back(*slot.parameter);
      Array& array = query.arrays.emplace_back(*slot.array);
      array.role = Array::Role::kOutput;
      for (Expr& extent : array.shape) {
        extent = Max(extent, 0);
      }
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(Shapes of_arrays,
                          interp::OutputShapes(query, arguments));
  Shapes shapes(slots.size());
  for (size_t i = 0, next = 0; i < slots.size(); ++i) {
    if (slots[i].array != nullptr) {
      shapes[i] = std::move(of_arrays[next++]);
    }
  }
  return shapes;
}

absl::Status CheckGivenShapes(std::span<const Slot> slots, const Shapes& shapes,
                              std::span<const Size> sizes) {
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    if (!IsGivenArray(slot) ||
        std::ranges::equal(slot.tensor.shape(), shapes[i])) {
      continue;
    }
    const std::string wanted = arrays::Describe(slot.type(), shapes[i]);
    const std::string declared = slot.Declaration();
    Diagnostic error(
        slot.parameter->location,
        absl::StrCat("`", slot.name(), "` is ", declared,
                     wanted == declared ? "" : ", which here is " + wanted,
                     ", but ", slot.given, " holds the shape [",
                     absl::StrJoin(slot.tensor.shape(), ", "), "]"));
    for (const Size& size : sizes) {
      bool matters = false;
      for (size_t d = 0; d < shapes[i].size(); ++d) {
        matters |= shapes[i][d] != slot.tensor.shape()[d] &&
                   Uses(slot.array->shape[d], size.variable);
      }
      if (matters) {
        error.Note({}, absl::StrCat(size.variable.name(), " = ", size.value,
                                    size.origin.empty()
                                        ? " is a default; --size sets it"
                                        : " comes from " + size.origin));
      }
    }
    return error.status();
  }
  return absl::OkStatus();
}

// Gives the open sizes one value: the usual one for arrays of this rank, or
// else another under which the assumptions hold and the given arrays fit.
void ChooseDefaults(const Kernel& kernel, std::span<const Slot> slots,
                    std::span<Size> sizes) {
  constexpr std::array<int64_t, 6> kUsualByRank = {128, 128, 128, 32, 16, 4};
  constexpr int64_t kLargestTried = 1024;
  size_t rank = 0;
  for (const Slot& slot : slots) {
    if (slot.array != nullptr) {
      rank = std::max<size_t>(
          rank, std::ranges::count(slot.array->shape, false, &Expr::is_const));
    }
  }
  const int64_t usual = kUsualByRank[std::min(rank, kUsualByRank.size() - 1)];
  const auto works = [&](int64_t value) {
    for (Size& size : sizes) {
      size.value = size.origin.empty() ? value : size.value;
    }
    const auto shapes = Evaluate(kernel, slots, sizes, kernel.assumptions);
    return shapes.ok() && CheckGivenShapes(slots, *shapes, sizes).ok();
  };
  // Down from the usual value, and then up from it.
  for (int64_t i = 0; i < kLargestTried; ++i) {
    if (works(i < usual ? usual - i : i + 1)) {
      return;
    }
  }
  works(usual);
}

}  // namespace

absl::StatusOr<Sizes> SettleSizes(
    const Kernel& kernel, std::span<const Slot> slots,
    const std::map<std::string, int64_t>& requested) {
  Sizes sizes;
  for (const Expr variable : kernel.sizes) {
    sizes.named.push_back(FromArrays(variable, slots));
  }
  for (const auto& [name, value] : requested) {
    HEDDLE_RETURN_IF_ERROR(Request(name, value, slots, sizes.named));
  }
  if (std::ranges::count(sizes.named, "", &Size::origin) > 0) {
    ChooseDefaults(kernel, slots, sizes.named);
  }
  HEDDLE_ASSIGN_OR_RETURN(sizes.shapes, Evaluate(kernel, slots, sizes.named));
  HEDDLE_RETURN_IF_ERROR(CheckGivenShapes(slots, sizes.shapes, sizes.named));
  return sizes;
}

}  // namespace heddle::cli
