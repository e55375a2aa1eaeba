// Compiled kernels as bytes, to keep or to send. A file is one ArtifactFile
// message, of artifact.proto; docs/serialization.md has the details.

#ifndef HEDDLE_RUNTIME_ARTIFACT_FILE_H_
#define HEDDLE_RUNTIME_ARTIFACT_FILE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/executable.h"

namespace heddle {

class Artifact;  // In heddle/runtime/artifact.pb.h.

absl::StatusOr<std::string> SerializeArtifact(const Artifact& artifact);

// A file that is truncated, corrupt, newer or malformed is kInvalidArgument,
// with a message that is ready to show and starts with `path`.
absl::StatusOr<Artifact> DeserializeArtifact(std::string_view bytes,
                                             std::string_view path = "");

// That, and then LoadArtifact. The checksum finds accidents, not forgeries: an
// artifact is native code, so load only those that you trust.
absl::StatusOr<std::unique_ptr<Executable>> LoadSerializedArtifact(
    std::string_view bytes, std::string_view path = "");

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_ARTIFACT_FILE_H_
