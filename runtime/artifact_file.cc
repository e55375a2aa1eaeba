#include "heddle/runtime/artifact_file.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "dlpack/dlpack.h"
#include "heddle/envelope/envelope.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"

namespace heddle {
namespace {

using envelope::Refusal;

constexpr int kMostDimensions = 32;

bool HasKnownType(const Artifact::Parameter& parameter) {
  const uint32_t bits = parameter.type_bits();
  switch (parameter.type_code()) {
    case kDLInt:
    case kDLUInt:
      return bits == 8 || bits == 16 || bits == 32 || bits == 64;
    case kDLFloat:
      return bits == 16 || bits == 32 || bits == 64;
    case kDLBfloat:
      return bits == 16;
    case kDLBool:
      return bits == 8;
    default:
      return false;
  }
}

// What a device could not rely on, or "".
std::string FaultIn(const Artifact& artifact) {
  if (artifact.format_version() == 0 ||
      artifact.format_version() > kArtifactVersion) {
    return absl::StrCat("there is no format version ",
                        artifact.format_version());
  }
  for (const Artifact::Parameter& parameter : artifact.parameters()) {
    const bool is_scalar = parameter.kind() == Artifact::Parameter::SCALAR;
    if (!Artifact::Parameter::Kind_IsValid(parameter.kind()) ||
        !HasKnownType(parameter) || parameter.rank() < 0 ||
        parameter.rank() > (is_scalar ? 0 : kMostDimensions)) {
      return absl::StrCat("parameter `", parameter.name(),
                          "` has no valid kind, type and rank");
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<std::string> SerializeArtifact(const Artifact& artifact) {
  if (const std::string fault = FaultIn(artifact); !fault.empty()) {
    return Refusal("",
                   "cannot write an artifact that would not load: " + fault);
  }
  ArtifactFile file;
  *file.mutable_artifact() = artifact;
  std::string payload;
  if (!file.SerializeToString(&payload)) {
    return Refusal("", "the file would pass protobuf's limit of 2 GiB");
  }
  return envelope::Seal(envelope::Format::kArtifact, artifact.format_version(),
                        payload);
}

absl::StatusOr<Artifact> DeserializeArtifact(std::string_view bytes,
                                             std::string_view path) {
  const absl::StatusOr<std::string_view> payload = envelope::Open(
      envelope::Format::kArtifact, kArtifactVersion, bytes, path);
  if (!payload.ok()) {
    return payload.status();
  }
  ArtifactFile file;
  std::string fault = "it holds no artifact";
  if (file.ParseFromString(*payload) && file.has_artifact()) {
    const size_t size = file.ByteSizeLong();
    file.DiscardUnknownFields();
    fault = file.ByteSizeLong() == size
                ? FaultIn(file.artifact())
                : "it has a field that its format version lacks";
  }
  if (!fault.empty()) {
    return Refusal(path, "the file is malformed: " + fault);
  }
  return std::move(*file.mutable_artifact());
}

absl::StatusOr<std::unique_ptr<Executable>> LoadSerializedArtifact(
    std::string_view bytes, std::string_view path) {
  const absl::StatusOr<Artifact> artifact = DeserializeArtifact(bytes, path);
  if (!artifact.ok()) {
    return artifact.status();
  }
  return LoadArtifact(*artifact);
}

}  // namespace heddle
