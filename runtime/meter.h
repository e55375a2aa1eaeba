// For a target whose speed means nothing, as a simulator's: what it counts in
// place of a time.

#ifndef HEDDLE_RUNTIME_METER_H_
#define HEDDLE_RUNTIME_METER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle {

struct Count {
  std::string name;  // Lower-case words, joined by `_`.
  int64_t value = 0;
};

// An instruction that costs more than it need.
struct Waste {
  std::string kernel;       // Its symbol.
  int line = 0;             // In the listing of the stage `asm`.
  std::string instruction;  // Its name, with no operands.
  int loop_depth = 0;
  Count count;
};

struct Reading {
  std::vector<Count> totals;
  std::vector<Waste> wastes;  // The greatest first.
};

// Runs `work`, and counts what the target does for the calls that it makes on
// this thread.
using Meter =
    absl::StatusOr<Reading> (*)(const std::function<absl::Status()>& work);

// Call it beside RegisterDevice, with the same name. Returns true.
bool RegisterMeter(std::string name, Meter meter);

// Null if the target is one to time.
Meter FindMeter(const std::string& name);

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_METER_H_
