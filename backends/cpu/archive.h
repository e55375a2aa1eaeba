// Makes a static library of a kernel's object file and the runtime's.

#ifndef HEDDLE_BACKENDS_CPU_ARCHIVE_H_
#define HEDDLE_BACKENDS_CPU_ARCHIVE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/backends/cpu/machine.h"

namespace heddle::cpu {

// The runtime is a member of its own, so a program that links several libraries
// takes it from one.
absl::StatusOr<std::string> ArchiveWithRuntime(std::string_view name,
                                               std::string_view object,
                                               const Machine& machine);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ARCHIVE_H_
