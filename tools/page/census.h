// Counts what each buffer holds and is given in one call, by running a copy of
// the loops that keeps tallies.

#ifndef HEDDLE_TOOLS_PAGE_CENSUS_H_
#define HEDDLE_TOOLS_PAGE_CENSUS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/runtime/argument.h"

namespace heddle::page {

struct Census {
  int64_t points = 0;  // Stores that start an element, and do not build on it.
  int64_t bytes = 0;   // Of its largest allocation.
};

// By the buffers' names. `function` is from LowerToLoops, for the CPU.
absl::StatusOr<std::map<std::string, Census>> TakeCensus(
    Function function, std::span<const Argument> arguments);

}  // namespace heddle::page

#endif  // HEDDLE_TOOLS_PAGE_CENSUS_H_
