// Programs as a device's toolchain has built them, in files.

#ifndef HEDDLE_RUNTIME_PLAN_BINARY_CACHE_H_
#define HEDDLE_RUNTIME_PLAN_BINARY_CACHE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace heddle::plan {

// A file holds its whole key and a checksum, so one that is damaged, or that
// another key has taken, is a miss: the empty string.
std::string FindBinary(const std::string& folder, std::string_view key);

// Makes the folder if it is missing. Several processes may do so at once.
absl::Status KeepBinary(const std::string& folder, std::string_view key,
                        std::string_view binary);

// Whether KeepBinary could have given a file that name.
bool IsBinaryName(std::string_view name);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_BINARY_CACHE_H_
