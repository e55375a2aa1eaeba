// Delivers a call's results: to files, or as a summary.

#ifndef HEDDLE_TOOLS_CLI_OUTPUTS_H_
#define HEDDLE_TOOLS_CLI_OUTPUTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

struct Output {
  enum class Format : uint8_t { kNpy, kPng, kJpeg };

  const Slot* slot = nullptr;
  arrays::Destination destination;
  Format format = Format::kNpy;
  arrays::Channels channels = arrays::Channels::kNone;
};

// Finds whatever would stop the writing, so that no run is wasted. The slots
// must be filled, and the result points to them.
absl::StatusOr<std::vector<Output>> PlanOutputs(
    std::span<const Assignment> requests, std::span<const Slot> slots);

absl::Status WriteOutputs(std::span<const Output> outputs,
                          std::span<const Slot> slots);

// Prints a report on stdout, or on stderr if an output goes to stdout.
absl::Status PrintBeside(std::span<const Output> outputs,
                         const std::string& text);

// A line for each result that no output takes.
std::string Summarize(std::span<const Output> outputs,
                      std::span<const Slot> slots);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_OUTPUTS_H_
