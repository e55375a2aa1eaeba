// The header of every binary file that Heddle writes: a magic, a format
// version, the file's size and a checksum.
//
// The header is itself the first four fields of a protobuf message, so a whole
// file is one plain message. It is read by hand, so that nothing else of a file
// is looked at until the header has vouched for it.

#ifndef HEDDLE_ENVELOPE_ENVELOPE_H_
#define HEDDLE_ENVELOPE_ENVELOPE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle::envelope {

// Each has its own magic, and counts its own versions from 1.
enum class Format : uint8_t { kIr, kArtifact };

inline constexpr size_t kHeaderBytes = 29;

// `payload` is the message's other fields. Fails if protobuf could not read so
// large a file.
absl::StatusOr<std::string> Seal(Format format, uint32_t version,
                                 std::string_view payload);

// Whether `bytes` start as a header does. No text starts so.
bool IsSealed(std::string_view bytes);

// The payload of a file of any version up to `newest`. `path` is for messages.
absl::StatusOr<std::string_view> Open(Format format, uint32_t newest,
                                      std::string_view bytes,
                                      std::string_view path);

// "path: error: complaint", as kInvalidArgument. `path` may be empty.
absl::Status Refusal(std::string_view path, std::string_view complaint);

}  // namespace heddle::envelope

#endif  // HEDDLE_ENVELOPE_ENVELOPE_H_
