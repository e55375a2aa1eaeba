// Passes by name: the standard ones, and those that a program links in.
//
//   const bool registered = heddle::RegisterPass(
//       {.name = "serialize", .function = Serialize, .summary = "..."});

#ifndef HEDDLE_PASSES_REGISTRY_H_
#define HEDDLE_PASSES_REGISTRY_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/pass.h"

namespace heddle {

// In a list of names, stands for the whole standard pipeline.
inline constexpr std::string_view kStandardPasses = "standard";

// Call it from a static initializer in an `alwayslink` target. The name must be
// new, and hold no comma. Returns true.
bool RegisterPass(Pass pass);

// The standard pipeline in its order, and then the others by name.
std::vector<Pass> RegisteredPasses();

// A pipeline, in any order and with any repeats. `others`, such as a backend's
// passes, may be named too. An unknown name is kInvalidArgument, with a
// suggestion.
absl::StatusOr<std::vector<Pass>> FindPasses(
    const std::vector<std::string>& names, std::span<const Pass> others = {});

}  // namespace heddle

#endif  // HEDDLE_PASSES_REGISTRY_H_
