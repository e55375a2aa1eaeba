// Reads the arguments that the command line gives.

#ifndef HEDDLE_TOOLS_CLI_INPUTS_H_
#define HEDDLE_TOOLS_CLI_INPUTS_H_

#include <span>

#include "absl/status/status.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

// Fills the slots that `inputs` name. Checks types and ranks, but not extents.
absl::Status ReadInputs(std::span<const Assignment> inputs,
                        std::span<Slot> slots);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_INPUTS_H_
