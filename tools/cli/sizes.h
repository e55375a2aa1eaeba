// Settles a call's sizes, and with them the shapes of its arrays.

#ifndef HEDDLE_TOOLS_CLI_SIZES_H_
#define HEDDLE_TOOLS_CLI_SIZES_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

struct Sizes {
  struct Size {
    Expr variable;
    int64_t value = 0;
    std::string origin;  // "`a`" or "--size". Empty for a default.
  };

  std::vector<Size> named;
  std::vector<std::vector<int64_t>> shapes;  // One for each slot.
};

// A size comes from the first given array that has it, else from `requested`,
// else it is a default. The scalars' slots must be filled. Fails if a given
// array has the wrong shape.
absl::StatusOr<Sizes> SettleSizes(
    const Kernel& kernel, std::span<const Slot> slots,
    const std::map<std::string, int64_t>& requested);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_SIZES_H_
