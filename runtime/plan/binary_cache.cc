#include "heddle/runtime/plan/binary_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"

namespace heddle::plan {
namespace {

constexpr size_t kChecksumDigits = 8;

std::string Checksum(std::string_view bytes) {
  return absl::StrCat(absl::Hex(
      static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), absl::kZeroPad8));
}

std::string PathOf(const std::string& folder, std::string_view key) {
  return absl::StrCat(folder, "/", Checksum(key), "-", key.size(), ".bin");
}

}  // namespace

// A file is the key, the binary's checksum, and the binary.
std::string FindBinary(const std::string& folder, std::string_view key) {
  std::ostringstream stream;
  stream << std::ifstream(PathOf(folder, key), std::ios::binary).rdbuf();
  const std::string_view file = stream.view();
  if (!file.starts_with(key) || file.size() < key.size() + kChecksumDigits) {
    return "";
  }
  const std::string_view binary = file.substr(key.size() + kChecksumDigits);
  return file.substr(key.size(), kChecksumDigits) == Checksum(binary)
             ? std::string(binary)
             : "";
}

absl::Status KeepBinary(const std::string& folder, std::string_view key,
                        std::string_view binary) {
  const std::string path = PathOf(folder, key);
  for (size_t end = 0; (end = path.find('/', end + 1)) != path.npos;) {
    mkdir(path.substr(0, end).c_str(), 0700);  // If it fails, so does the rest.
  }
  std::string partial = path + ".XXXXXX";
  const int descriptor = mkostemp(partial.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return absl::ErrnoToStatus(errno, "cannot write " + path);
  }
  close(descriptor);
  std::ofstream file(partial, std::ios::binary);
  file << key << Checksum(binary) << binary;
  file.close();
  if (file && std::rename(partial.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const int error = errno;
  unlink(partial.c_str());
  return absl::ErrnoToStatus(error, "cannot write " + path);
}

bool IsBinaryName(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kChecksumDigits &&
         name[kChecksumDigits] == '-' && name.ends_with(".bin") &&
         name.find_first_not_of("0123456789", kChecksumDigits + 1) ==
             name.rfind('.');
}

}  // namespace heddle::plan
