// The command line: what a command accepts, and what it was given.

#ifndef HEDDLE_TOOLS_CLI_OPTIONS_H_
#define HEDDLE_TOOLS_CLI_OPTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle::cli {

// `name=value`.
struct Assignment {
  std::string name;
  std::string value;
};

struct Options {
  bool help = false;

  std::string file;
  std::map<std::string, std::string> defines;
  std::string kernel;
  std::string schedule;  // Empty if none was chosen.
  std::string target = "cpu";
  bool strict = false;
  std::vector<std::string> passes;

  std::vector<Assignment> inputs;
  std::vector<Assignment> outputs;  // A name may be empty.
  std::map<std::string, int64_t> sizes;
  uint64_t seed = 0;
  bool verify = false;

  std::string product;  // Where `compile` writes.
  std::string emit;     // If empty, a library where the target has them.
  std::string function_name;

  std::string stage = "loops";
  std::string html;

  std::vector<std::string> files;
  bool writes = false;
  bool checks = false;

  std::string ir_output;
  std::set<std::string> dumps;  // Passes' names, or "all".
  bool time_passes = false;
  bool list_passes = false;

  bool json = false;
  int64_t runs = 0;  // As many as a steady median needs, if 0.
  bool profile = false;
  double seconds = 60;  // For `tune`.

  std::optional<std::string> expression;
  bool table = false;
  std::string svg;
  std::string tile;
  bool list = false;

  std::vector<std::string> filters;
  std::string known_failures;
  std::string junit;
  bool fails_on_stderr = false;
  int hang_seconds = 60;
};

struct Command {
  // What it takes; each flag belongs to one of these.
  enum Takes : uint16_t {
    kProgram = 1,  // FILE, and the choice of kernel, schedule and target.
    kData = 2,     // NAME=VALUE, and the flags for inputs and outputs.
    kStage = 4,
    kTiming = 8,
    kProduct = 16,
    kOptimizing = 32,
    kExpression = 64,  // EXPRESSION, and the ways to show a layout.
    kSuite = 128,
    kHints = 256,
    kTuning = 512,
    kFiles = 1024,  // FILE..., to format.
  };

  std::string_view name;
  std::string_view summary;  // One line.
  std::string_view details;
  int takes = 0;
  absl::Status (*run)(const Options& options) = nullptr;
};

// `words` follow the command's name.
absl::StatusOr<Options> ParseOptions(const Command& command,
                                     std::span<const std::string_view> words);

std::string Help(const Command& command);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_OPTIONS_H_
