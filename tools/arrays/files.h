// Reads whole files, and writes several of them all or not at all.

#ifndef HEDDLE_TOOLS_ARRAYS_FILES_H_
#define HEDDLE_TOOLS_ARRAYS_FILES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle::arrays {

// Pipes work too. An error gives the cause, and leaves the path to the caller.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// A place that a file can be written to.
struct Destination {
  enum class Kind : uint8_t {
    kFile,        // Made or replaced by a rename.
    kDevice,      // Or a named pipe. Written in place.
    kDescriptor,  // As /dev/stdout, whatever that leads to.
  };

  // `-` is stdout. Fails as ReadFile does if writing would. Changes nothing.
  static absl::StatusOr<Destination> Find(const std::string& path);

  // Whether what is written here would spoil what is written there.
  bool Collides(const Destination& other) const;

  std::string path;      // As given.
  std::string resolved;  // Absolute, and with links followed.
  Kind kind = Kind::kFile;
  int descriptor = -1;
};

// Destination::Find, with an error that reads "cannot write PATH: CAUSE", as
// those of WriteFiles do.
absl::StatusOr<Destination> PrepareToWrite(const std::string& path);

struct FileContents {
  Destination destination;
  std::string bytes;
};

// Replaces no file until every one is complete on the disk. A failure or an
// interrupt leaves nothing behind.
absl::Status WriteFiles(std::span<const FileContents> files);

}  // namespace heddle::arrays

#endif  // HEDDLE_TOOLS_ARRAYS_FILES_H_
