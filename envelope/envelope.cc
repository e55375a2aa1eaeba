#include "heddle/envelope/envelope.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"

namespace heddle::envelope {
namespace {

// A little-endian number after a protobuf tag of one byte.
struct Field {
  size_t tag_at;
  char tag;
  size_t bytes;

  constexpr size_t end() const { return tag_at + 1 + bytes; }
};

constexpr std::string_view kStart = "\x0A\x08";  // Field 1, of 8 bytes.
constexpr Field kVersion = {10, 0x15, 4};
constexpr Field kSize = {kVersion.end(), 0x19, 8};
constexpr Field kChecksum = {kSize.end(), 0x25, 4};
static_assert(kChecksum.end() == kHeaderBytes);

std::string Magic(Format format) {
  return absl::StrCat(kStart, format == Format::kIr ? "HeddleIR" : "HeddleAF");
}

const char* Noun(Format format) {
  return format == Format::kIr ? "IR" : "a compiled artifact";
}

void Write(const Field& field, uint64_t value, std::string& file) {
  file[field.tag_at] = field.tag;
  for (size_t i = 0; i < field.bytes; ++i) {
    file[field.tag_at + 1 + i] = static_cast<char>(value >> 8 * i);
  }
}

uint64_t Read(const Field& field, std::string_view file) {
  uint64_t value = 0;
  for (size_t i = field.bytes; i > 0; --i) {
    value = value << 8 | static_cast<unsigned char>(file[field.tag_at + i]);
  }
  return value;
}

// Of every byte but the checksum's own four.
uint32_t Checksum(std::string_view file) {
  return static_cast<uint32_t>(absl::ExtendCrc32c(
      absl::ComputeCrc32c(file.substr(0, kChecksum.tag_at + 1)),
      file.substr(kHeaderBytes)));
}

}  // namespace

absl::Status Refusal(std::string_view path, std::string_view complaint) {
  return absl::InvalidArgumentError(
      absl::StrCat(path, path.empty() ? "" : ": ", "error: ", complaint));
}

absl::StatusOr<std::string> Seal(Format format, uint32_t version,
                                 std::string_view payload) {
  if (payload.size() >= std::numeric_limits<int32_t>::max() - kHeaderBytes) {
    return Refusal("", "the file would pass protobuf's limit of 2 GiB");
  }
  std::string file = Magic(format);
  file.resize(kHeaderBytes);
  file += payload;
  Write(kVersion, version, file);
  Write(kSize, file.size(), file);
  Write(kChecksum, 0, file);
  Write(kChecksum, Checksum(file), file);
  return file;
}

bool IsSealed(std::string_view bytes) { return bytes.starts_with(kStart); }

absl::StatusOr<std::string_view> Open(Format format, uint32_t newest,
                                      std::string_view bytes,
                                      std::string_view path) {
  auto refuse = [&](const auto&... parts) {
    return Refusal(path, absl::StrCat("the file ", parts...));
  };
  const Format other = format == Format::kIr ? Format::kArtifact : Format::kIr;
  if (bytes.starts_with(Magic(other))) {
    return refuse("holds ", Noun(other), ", not ", Noun(format));
  }
  if (!Magic(format).starts_with(bytes.substr(0, kVersion.tag_at))) {
    return refuse("is not ", Noun(format), " in Heddle's binary form");
  }
  // A later version may lay out everything after this field in another way.
  if (bytes.size() >= kVersion.end() &&
      bytes[kVersion.tag_at] == kVersion.tag &&
      Read(kVersion, bytes) > newest) {
    return refuse("has format version ", Read(kVersion, bytes),
                  ", which is newer than the version ", newest,
                  " that this Heddle reads\nhelp: use a later release");
  }
  if (bytes.size() < kHeaderBytes) {
    return refuse("is truncated: it ends within its header");
  }
  if (bytes[kVersion.tag_at] != kVersion.tag ||
      bytes[kSize.tag_at] != kSize.tag ||
      bytes[kChecksum.tag_at] != kChecksum.tag || Read(kVersion, bytes) == 0) {
    return refuse("is corrupt: its header is damaged");
  }
  if (const uint64_t size = Read(kSize, bytes); size != bytes.size()) {
    return refuse(size > bytes.size() ? "is truncated" : "is corrupt",
                  ": it has ", bytes.size(), " bytes, but was written with ",
                  size);
  }
  if (Read(kChecksum, bytes) != Checksum(bytes)) {
    return refuse("is corrupt: its checksum does not match");
  }
  return bytes.substr(kHeaderBytes);
}

}  // namespace heddle::envelope
