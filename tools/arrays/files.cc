#include "heddle/tools/arrays/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"

namespace heddle::arrays {
namespace {

namespace fs = std::filesystem;

absl::Status Failure(int error = errno) {
  return absl::InvalidArgumentError(std::generic_category().message(error));
}

volatile std::sig_atomic_t pending_signal = 0;

// Puts off the signals that end a process until it is destroyed, so that
// temporary files can be removed first. They still cut a blocked call short.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    struct sigaction defer = {};
    defer.sa_handler = [](int signal) { pending_signal = signal; };
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &saved_[i]);
      if (saved_[i].sa_handler != SIG_IGN) {
        sigaction(kSignals[i], &defer, nullptr);
      }
    }
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

  ~DeferredInterrupts() {
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], &saved_[i], nullptr);
    }
    if (const int signal = pending_signal; signal != 0) {
      pending_signal = 0;
      std::raise(signal);
    }
  }

 private:
  static constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};
  std::array<struct sigaction, kSignals.size()> saved_;
};

absl::Status WriteBytes(int descriptor, std::string_view bytes) {
  while (!bytes.empty() && pending_signal == 0) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      return Failure();
    }
  }
  return pending_signal == 0 ? absl::OkStatus() : Failure(EINTR);
}

absl::Status WriteAndClose(int descriptor, std::string_view bytes) {
  if (descriptor < 0) {
    return Failure();
  }
  absl::Status status = WriteBytes(descriptor, bytes);
  if (close(descriptor) != 0) {
    status.Update(Failure());
  }
  return status;
}

// Writes a new file beside `target`, with its permissions. Returns the path.
absl::StatusOr<std::string> WriteBeside(const std::string& target,
                                        std::string_view bytes) {
  for (int attempt = 0;; ++attempt) {
    std::string path = fs::path(target).replace_filename(
        absl::StrCat(".heddle-", getpid(), "-", attempt, ".tmp"));
    const int descriptor =
        open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) {
      continue;
    }
    if (descriptor < 0) {
      return Failure();
    }
    if (struct stat old = {}; stat(target.c_str(), &old) == 0) {
      fchmod(descriptor, old.st_mode & 0777);
    }
    if (absl::Status status = WriteAndClose(descriptor, bytes); !status.ok()) {
      unlink(path.c_str());
      return status;
    }
    return path;
  }
}

absl::Status WriteInPlace(const FileContents& file) {
  const Destination& to = file.destination;
  if (to.kind == Destination::Kind::kDescriptor) {
    return WriteBytes(to.descriptor, file.bytes);
  }
  return WriteAndClose(open(to.resolved.c_str(), O_WRONLY | O_CLOEXEC),
                       file.bytes);
}

absl::Status CannotWrite(const std::string& path, const absl::Status& cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", path, ": ", cause.message()));
}

// Follows links, also to a file that is not there yet, but stops at one of this
// process's descriptors.
absl::StatusOr<Destination> Resolve(const std::string& path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  const fs::path descriptors = fs::canonical("/proc/self/fd", error);
  fs::path at = fs::absolute(path, error);
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path folder = fs::canonical(at.parent_path(), error);
    if (error) {
      return error == std::errc::no_such_file_or_directory
                 ? absl::InvalidArgumentError("its folder does not exist")
                 : Failure(error.value());
    }
    at = folder / at.filename();
    Destination found = {.path = path, .resolved = at};
    if (folder == descriptors &&
        absl::SimpleAtoi(at.filename().string(), &found.descriptor)) {
      found.kind = Destination::Kind::kDescriptor;
      return found;
    }
    const fs::path target = fs::read_symlink(at, error);
    if (error) {
      return found;
    }
    at = folder / target;
  }
  return Failure(ELOOP);
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     size_t max_bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return Failure();
  }
  const absl::Cleanup closer = [&] { close(descriptor); };
  absl::Status too_large = absl::InvalidArgumentError(
      absl::StrCat("it is larger than ", max_bytes >> 20, " MiB"));
  std::string bytes;
  if (struct stat file = {};
      fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
    if (std::cmp_greater(file.st_size, max_bytes)) {
      return too_large;
    }
    bytes.reserve(file.st_size);
  }
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (errno != EINTR) {
      return Failure();
    }
    if (bytes.size() > max_bytes) {
      return too_large;
    }
  }
  return bytes;
}

absl::StatusOr<Destination> Destination::Find(const std::string& path) {
  HEDDLE_ASSIGN_OR_RETURN(Destination found,
                          Resolve(path == "-" ? "/dev/stdout" : path));
  if (found.kind == Kind::kDescriptor) {
    const int flags = fcntl(found.descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
      return Failure(EBADF);
    }
    return found;
  }
  if (struct stat old = {}; stat(found.resolved.c_str(), &old) == 0) {
    if (S_ISDIR(old.st_mode)) {
      return Failure(EISDIR);
    }
    if (access(found.resolved.c_str(), W_OK) != 0) {
      return Failure();
    }
    if (!S_ISREG(old.st_mode)) {
      found.kind = Kind::kDevice;
      return found;
    }
  } else if (errno != ENOENT) {
    return Failure();
  }
  // Only trying tells whether a folder takes a new file.
  const DeferredInterrupts deferred;
  HEDDLE_ASSIGN_OR_RETURN(const std::string probe,
                          WriteBeside(found.resolved, ""));
  unlink(probe.c_str());
  return found;
}

bool Destination::Collides(const Destination& other) const {
  return resolved == other.resolved && resolved != "/dev/null";
}

absl::StatusOr<Destination> PrepareToWrite(const std::string& path) {
  absl::StatusOr<Destination> found = Destination::Find(path);
  if (!found.ok()) {
    return CannotWrite(path, found.status());
  }
  return found;
}

absl::Status WriteFiles(std::span<const FileContents> files) {
  // Streams cannot be taken back, so they wait until the files are staged. They
  // may also block, which is why an interrupt must be able to end a write.
  const DeferredInterrupts deferred;
  std::vector<std::pair<const FileContents*, std::string>> staged;
  const absl::Cleanup remove_staged = [&] {
    for (const auto& [file, temporary] : staged) {
      unlink(temporary.c_str());
    }
  };
  for (const FileContents& file : files) {
    if (file.destination.kind == Destination::Kind::kFile) {
      absl::StatusOr<std::string> temporary =
          WriteBeside(file.destination.resolved, file.bytes);
      if (!temporary.ok()) {
        return CannotWrite(file.destination.path, temporary.status());
      }
      staged.emplace_back(&file, *std::move(temporary));
    }
  }
  for (const FileContents& file : files) {
    if (file.destination.kind != Destination::Kind::kFile) {
      if (const absl::Status status = WriteInPlace(file); !status.ok()) {
        return CannotWrite(file.destination.path, status);
      }
    }
  }
  for (; !staged.empty(); staged.pop_back()) {
    const auto& [file, temporary] = staged.back();
    if (std::rename(temporary.c_str(), file->destination.resolved.c_str()) !=
        0) {
      return CannotWrite(file->destination.path, Failure());
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::arrays
