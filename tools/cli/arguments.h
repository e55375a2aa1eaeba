// Gathers everything that a call needs.

#ifndef HEDDLE_TOOLS_CLI_ARGUMENTS_H_
#define HEDDLE_TOOLS_CLI_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

// Reads the inputs that are given, makes up the others and says so, and
// allocates the outputs. Returns the values of the sizes and integer scalars.
absl::StatusOr<std::map<std::string, int64_t>> FillSlots(const Kernel& kernel,
                                                         const Options& options,
                                                         std::span<Slot> slots);

// Finds a broken assumption or a negative size, before anything compiles.
absl::Status CheckInputs(const Kernel& kernel, std::span<const Slot> slots);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_ARGUMENTS_H_
