#include "heddle/tools/cli/outputs.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/elements.h"
#include "heddle/tools/arrays/npy.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

using arrays::Destination;
using Format = Output::Format;

absl::StatusOr<const Slot*> FindResult(const Assignment& request,
                                       std::span<const Slot> slots) {
  std::vector<std::string> names;
  const Slot* last = nullptr;
  for (const Slot& slot : slots) {
    if (slot.is_result()) {
      if (slot.name() == request.name) {
        return &slot;
      }
      names.push_back(slot.name());
      last = &slot;
    }
  }
  if (request.name.empty() && names.size() == 1) {
    return last;
  }
  return Diagnostic({}, request.name.empty()
                            ? "say which output goes there: `-o NAME=" +
                                  request.value + "`"
                            : "the kernel has no output `" + request.name + "`")
      .Suggest(request.name, names)
      .Help(names.empty() ? "it has none"
                          : "its outputs are " + absl::StrJoin(names, ", "))
      .status();
}

absl::StatusOr<Format> FormatOf(const Destination& destination) {
  const std::string path = absl::AsciiStrToLower(destination.path);
  if (path.ends_with(".png")) {
    return Format::kPng;
  }
  if (path.ends_with(".jpg") || path.ends_with(".jpeg")) {
    return Format::kJpeg;
  }
  if (path.ends_with(".npy") || destination.kind != Destination::Kind::kFile) {
    return Format::kNpy;
  }
  return absl::InvalidArgumentError(
      "its name must end in .npy, .png, .jpg or .jpeg");
}

absl::StatusOr<Output> Plan(const Slot& slot, const std::string& path) {
  Output output = {.slot = &slot};
  HEDDLE_ASSIGN_OR_RETURN(output.destination, Destination::Find(path));
  HEDDLE_ASSIGN_OR_RETURN(output.format, FormatOf(output.destination));
  if (output.format != Format::kNpy) {
    const absl::StatusOr<arrays::Channels> channels =
        arrays::FindChannels(slot.DeclaredShape(), slot.tensor.shape());
    if (!channels.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "it is ", arrays::Describe(slot.tensor), ", and ",
          channels.status().message(), "\nhelp: a .npy file holds any array"));
    }
    output.channels = *channels;
  }
  return output;
}

absl::Status CannotWrite(const Slot& slot, std::string_view path,
                         std::string_view cause) {
  return ErrorAt({}, absl::StrCat("cannot write `", slot.name(), "` to ", path,
                                  ": ", cause));
}

absl::StatusOr<std::string> Encode(const Output& output, int input_bits) {
  const Slot& slot = *output.slot;
  if (output.format == Format::kNpy) {
    return arrays::EncodeNpy(slot.tensor);
  }
  const bool png = output.format == Format::kPng;
  std::vector<std::string> notes;
  HEDDLE_ASSIGN_OR_RETURN(
      const arrays::Picture picture,
      arrays::ArrayToPicture(
          slot.tensor, output.channels,
          {.max_bits = png ? 16 : 8, .alpha = png, .default_bits = input_bits},
          notes));
  if (!notes.empty()) {
    Note(absl::StrCat("writing `", slot.name(), "` to ",
                      output.destination.path, ": ",
                      absl::StrJoin(notes, "; ")));
  }
  return png ? arrays::EncodePng(picture) : arrays::EncodeJpeg(picture);
}

// The elements from `next` on, nested as NumPy prints them.
std::string Values(const arrays::Elements& elements,
                   std::span<const int64_t> shape, int64_t& next) {
  if (shape.empty()) {
    return elements.Text(next++);
  }
  std::string text = "[";
  for (int64_t i = 0; i < shape[0]; ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "",
                    Values(elements, shape.subspan(1), next));
  }
  return text + "]";
}

std::string Statistics(const arrays::Elements& elements) {
  const auto less = [&](int64_t a, int64_t b) {
    return elements.type().is_float()
               ? elements.Number(a) < elements.Number(b)
               : elements.Integer(a) < elements.Integer(b);
  };
  int64_t least = 0;
  int64_t greatest = 0;
  int64_t numbers = 0;
  long double sum = 0;
  for (int64_t i = 0; i < elements.size(); ++i) {
    if (const double value = elements.Number(i); !std::isnan(value)) {
      least = numbers == 0 || less(i, least) ? i : least;
      greatest = numbers == 0 || less(greatest, i) ? i : greatest;
      sum += value;
      ++numbers;
    }
  }
  if (numbers == 0) {
    return "all nan";
  }
  const int64_t nans = elements.size() - numbers;
  return absl::StrCat("min ", elements.Text(least), ", max ",
                      elements.Text(greatest), ", mean ",
                      static_cast<double>(sum / numbers),
                      nans > 0 ? absl::StrCat(", and ", nans, " nan") : "");
}

std::string Summary(const Tensor& tensor) {
  constexpr int64_t kMostShown = 32;
  const arrays::Elements elements(tensor);
  if (elements.size() == 0) {
    return ", empty";
  }
  int64_t next = 0;
  return elements.size() <= kMostShown
             ? " = " + Values(elements, tensor.shape(), next)
             : ", " + Statistics(elements);
}

}  // namespace

absl::StatusOr<std::vector<Output>> PlanOutputs(
    std::span<const Assignment> requests, std::span<const Slot> slots) {
  std::vector<Output> outputs;
  for (const Assignment& request : requests) {
    HEDDLE_ASSIGN_OR_RETURN(const Slot* slot, FindResult(request, slots));
    absl::StatusOr<Output> output = Plan(*slot, request.value);
    if (!output.ok()) {
      return CannotWrite(*slot, request.value, output.status().message());
    }
    for (const Output& earlier : outputs) {
      if (earlier.destination.Collides(output->destination)) {
        return CannotWrite(*slot, request.value,
                           "`" + earlier.slot->name() + "` goes there too");
      }
    }
    outputs.push_back(*std::move(output));
  }
  return outputs;
}

absl::Status WriteOutputs(std::span<const Output> outputs,
                          std::span<const Slot> slots) {
  int input_bits = 8;
  for (const Slot& slot : slots) {
    input_bits = std::max(input_bits, slot.picture_bits);
  }
  std::vector<arrays::FileContents> files;
  for (const Output& output : outputs) {
    absl::StatusOr<std::string> bytes = Encode(output, input_bits);
    if (!bytes.ok()) {
      return CannotWrite(*output.slot, output.destination.path,
                         bytes.status().message());
    }
    files.push_back({output.destination, *std::move(bytes)});
  }
  HEDDLE_RETURN_IF_ERROR(arrays::WriteFiles(files));
  for (const Output& output : outputs) {
    Note(absl::StrCat("wrote ", output.slot->name(), ": ",
                      arrays::Describe(output.slot->tensor), " to ",
                      output.destination.path));
  }
  return absl::OkStatus();
}

absl::Status PrintBeside(std::span<const Output> outputs,
                         const std::string& text) {
  for (const Output& output : outputs) {
    if (output.destination.descriptor == STDOUT_FILENO) {
      Log(text);
      return absl::OkStatus();
    }
  }
  return Print(text);
}

std::string Summarize(std::span<const Output> outputs,
                      std::span<const Slot> slots) {
  std::string text;
  for (const Slot& slot : slots) {
    if (slot.is_result() &&
        std::ranges::count(outputs, &slot, &Output::slot) == 0) {
      absl::StrAppend(&text, slot.name(), ": ", arrays::Describe(slot.tensor),
                      Summary(slot.tensor), "\n");
    }
  }
  return text;
}

}  // namespace heddle::cli
