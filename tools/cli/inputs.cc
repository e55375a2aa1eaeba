#include "heddle/tools/cli/inputs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/elements.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/arrays/npy.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/scalars.h"
#include "heddle/tools/cli/typography.h"

namespace heddle::cli {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 40;

Diagnostic Mismatch(const Slot& slot, std::string_view clause) {
  return {slot.parameter->location,
          absl::StrCat("`", slot.name(), "` is ", slot.Declaration(), ", but ",
                       clause)};
}

absl::Status CannotRead(const Slot& slot, std::string_view cause) {
  return ErrorAt({}, absl::StrCat("cannot read `", slot.name(), "` from ",
                                  slot.given, ": ", cause));
}

std::string NumpyName(Type type) {
  if (type.is_bool()) {
    return "bool";
  }
  const std::string_view integer = type.is_signed() ? "int" : "uint";
  return absl::StrCat(type.is_float() ? "float" : integer, type.bits());
}

absl::Status ReadScalar(Slot& slot) {
  if (const absl::Status plain = CheckPlain(slot.given); !plain.ok()) {
    return WrongUsage(plain);
  }
  const absl::StatusOr<Argument> value =
      ParseScalarArgument(slot.given, slot.type());
  if (!value.ok()) {
    return Mismatch(slot, absl::StrCat("`", slot.given, "` ",
                                       value.status().message()))
        .status();
  }
  slot.argument = *value;
  return absl::OkStatus();
}

absl::Status HoldNumber(const Argument& number, Slot& slot) {
  HEDDLE_ASSIGN_OR_RETURN(Tensor tensor, arrays::NewTensor(slot.type(), {}));
  const arrays::Elements element(tensor);
  if (const auto* real = std::get_if<double>(&number)) {
    element.SetFloat(0, *real);
  } else if (const auto* integer = std::get_if<int64_t>(&number)) {
    element.SetInteger(0, *integer);
  } else if (const auto* natural = std::get_if<uint64_t>(&number)) {
    element.SetInteger(0, *natural);
  } else {
    element.SetInteger(0, std::get<bool>(number) ? 1 : 0);
  }
  slot.Hold(std::move(tensor));
  return absl::OkStatus();
}

absl::Status ReadNpy(std::string_view file, Slot& slot) {
  absl::StatusOr<Tensor> tensor = arrays::DecodeNpy(file);
  if (!tensor.ok()) {
    return CannotRead(slot, tensor.status().message());
  }
  const bool is_bf16 = slot.type() == Scalar::kBf16;
  const Type stored = is_bf16 ? Scalar::kF32 : slot.type();
  const bool right_type = arrays::ElementType(*tensor) == stored;
  if (!right_type || tensor->shape().size() != slot.array->shape.size()) {
    Diagnostic error = Mismatch(
        slot, absl::StrCat(slot.given, " holds ", arrays::Describe(*tensor)));
    if (!right_type) {
      error.Help(absl::StrCat("save it as `array.astype(\"", NumpyName(stored),
                              "\")`, or change the parameter's type"));
    }
    return error.status();
  }
  if (is_bf16) {
    HEDDLE_ASSIGN_OR_RETURN(*tensor,
                            arrays::ConvertFloats(*tensor, Scalar::kBf16));
  }
  slot.Hold(*std::move(tensor));
  return absl::OkStatus();
}

absl::Status ReadPicture(const absl::StatusOr<arrays::Picture>& picture,
                         Slot& slot) {
  if (!picture.ok()) {
    return CannotRead(slot, picture.status().message());
  }
  std::vector<std::string> notes;
  absl::StatusOr<Tensor> tensor = arrays::PictureToArray(
      *picture, slot.type(), slot.DeclaredShape(), notes);
  if (!tensor.ok()) {
    return Mismatch(slot, absl::StrCat(slot.given, " is a picture"))
        .Help(tensor.status().message())
        .status();
  }
  if (!notes.empty()) {
    Note(absl::StrCat("reading `", slot.name(), "` from ", slot.given, ": ",
                      absl::StrJoin(notes, "; ")));
  }
  slot.picture_bits = picture->bits();
  slot.Hold(*std::move(tensor));
  return absl::OkStatus();
}

absl::Status ReadArray(Slot& slot) {
  const absl::StatusOr<Argument> number =
      ParseScalarArgument(slot.given, slot.type());
  if (number.ok() && slot.array->shape.empty()) {
    return HoldNumber(*number, slot);
  }
  const absl::StatusOr<std::string> file =
      arrays::ReadFile(slot.given, kMaxFileBytes);
  if (!file.ok() && number.ok()) {
    return Mismatch(slot, absl::StrCat("`", slot.given, "` is one number"))
        .Help("give an array as a .npy, PNG or JPEG file")
        .status();
  }
  if (!file.ok()) {
    return CannotRead(slot, file.status().message());
  }
  if (arrays::IsNpy(*file)) {
    return ReadNpy(*file, slot);
  }
  if (arrays::IsPng(*file)) {
    return ReadPicture(arrays::DecodePng(*file), slot);
  }
  if (arrays::IsJpeg(*file)) {
    return ReadPicture(arrays::DecodeJpeg(*file), slot);
  }
  if (file->starts_with("PK")) {
    return CannotRead(slot,
                      "it is an archive, as .npz files are; unzip it, or save "
                      "the array with `numpy.save`");
  }
  return CannotRead(slot, file->empty() ? "it is empty"
                                        : "it is not a .npy, PNG or JPEG file");
}

absl::Status NoSuchInput(const Assignment& input, std::span<const Slot> slots) {
  std::vector<std::string> names;
  Diagnostic error({}, "the kernel has no input `" + input.name + "`");
  const std::string typed = absl::StrCat(input.name, "=", input.value);
  bool is_size = false;
  for (const Slot& slot : slots) {
    if (slot.is_input()) {
      names.push_back(slot.name());
    } else if (slot.name() == input.name) {
      return error.Help("it is an output: write `-o " + typed + "`").status();
    }
    if (slot.array != nullptr) {
      is_size |= std::ranges::any_of(slot.array->shape, [&](Expr extent) {
        return extent.is_var() && extent.name() == input.name;
      });
    }
  }
  if (is_size) {
    return error.Help("it is a size: write `--size " + typed + "`").status();
  }
  return error.Suggest(input.name, names)
      .Help(names.empty() ? "it has none"
                          : "its inputs are " + absl::StrJoin(names, ", "))
      .status();
}

}  // namespace

absl::Status ReadInputs(std::span<const Assignment> inputs,
                        std::span<Slot> slots) {
  for (const Assignment& input : inputs) {
    const auto slot = std::ranges::find(slots, input.name, &Slot::name);
    if (slot == slots.end() || !slot->is_input()) {
      return NoSuchInput(input, slots);
    }
    slot->given = input.value;
  }
  for (Slot& slot : slots) {
    if (!slot.given.empty()) {
      HEDDLE_RETURN_IF_ERROR(slot.array != nullptr ? ReadArray(slot)
                                                   : ReadScalar(slot));
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::cli
