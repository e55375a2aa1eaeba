#include "heddle/ir/serial/serial.h"

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/envelope/envelope.h"
#include "heddle/ir/kernel_verifier.h"
#include "heddle/ir/schedule_verifier.h"
#include "heddle/ir/serial/decode.h"
#include "heddle/ir/serial/encode.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/verifier.h"

namespace heddle {
namespace {

using envelope::Refusal;
using ::heddle::Verify;

const char* Noun(const Module& /*module*/) { return "kernels"; }
const char* Noun(const Schedule& /*schedule*/) { return "a schedule"; }
const char* Noun(const Function& /*function*/) { return "loop IR"; }

absl::Status Verify(const Module& module) {
  std::set<std::string_view> kernels;
  for (const Kernel& kernel : module.kernels) {
    HEDDLE_RETURN_IF_ERROR(Verify(kernel));
    if (!kernels.insert(kernel.name).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("two kernels are named `", kernel.name, "`"));
    }
  }
  std::set<std::pair<std::string_view, std::string_view>> schedules;
  for (const Schedule& schedule : module.schedules) {
    HEDDLE_RETURN_IF_ERROR(Verify(schedule));
    if (!kernels.contains(schedule.kernel)) {
      return absl::InvalidArgumentError(
          absl::StrCat("schedule `", schedule.name, "` is for `",
                       schedule.kernel, "`, which is none of the kernels"));
    }
    if (!schedules.emplace(schedule.kernel, schedule.name).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("`", schedule.kernel, "` has two schedules named `",
                       schedule.name, "`"));
    }
  }
  return absl::OkStatus();
}

template <typename Ir>
absl::StatusOr<std::string> SerializeAny(const Ir& ir) {
  if (const absl::Status status = Verify(ir); !status.ok()) {
    return Refusal(
        "", absl::StrCat("cannot write ", Noun(ir), " that would not load\n",
                         status.message()));
  }
  const std::optional<std::string> payload = serial::Encode(ir);
  if (!payload) {
    return Refusal("", "the file would pass protobuf's limit of 2 GiB");
  }
  return envelope::Seal(envelope::Format::kIr, kIrFormatVersion, *payload);
}

template <typename Ir>
absl::StatusOr<Ir> DeserializeOnly(std::string_view bytes,
                                   std::string_view path) {
  HEDDLE_ASSIGN_OR_RETURN(FileContents contents, Deserialize(bytes, path));
  if (Ir* wanted = std::get_if<Ir>(&contents)) {
    return std::move(*wanted);
  }
  const char* held =
      std::visit([](const auto& ir) { return Noun(ir); }, contents);
  return Refusal(path,
                 absl::StrCat("the file holds ", held, ", not ", Noun(Ir())));
}

}  // namespace

absl::StatusOr<std::string> Serialize(const Module& module) {
  return SerializeAny(module);
}

absl::StatusOr<std::string> Serialize(const Schedule& schedule) {
  return SerializeAny(schedule);
}

absl::StatusOr<std::string> Serialize(const Function& function) {
  return SerializeAny(function);
}

bool IsSerialized(std::string_view bytes) { return envelope::IsSealed(bytes); }

absl::StatusOr<FileContents> Deserialize(std::string_view bytes,
                                         std::string_view path) {
  HEDDLE_ASSIGN_OR_RETURN(
      const std::string_view payload,
      envelope::Open(envelope::Format::kIr, kIrFormatVersion, bytes, path));
  absl::StatusOr<FileContents> contents = serial::Decode(payload);
  if (!contents.ok()) {
    return Refusal(path, absl::StrCat("the file is malformed: ",
                                      contents.status().message()));
  }
  const absl::Status status =
      std::visit([](const auto& ir) { return Verify(ir); }, *contents);
  if (!status.ok()) {
    return Refusal(
        path, absl::StrCat("the file fails verification\n", status.message()));
  }
  return contents;
}

absl::StatusOr<Module> DeserializeModule(std::string_view bytes,
                                         std::string_view path) {
  return DeserializeOnly<Module>(bytes, path);
}

absl::StatusOr<Schedule> DeserializeSchedule(std::string_view bytes,
                                             std::string_view path) {
  return DeserializeOnly<Schedule>(bytes, path);
}

absl::StatusOr<Function> DeserializeFunction(std::string_view bytes,
                                             std::string_view path) {
  return DeserializeOnly<Function>(bytes, path);
}

}  // namespace heddle
