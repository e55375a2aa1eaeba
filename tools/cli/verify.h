// Holds a call's results to the interpreter's.

#ifndef HEDDLE_TOOLS_CLI_VERIFY_H_
#define HEDDLE_TOOLS_CLI_VERIFY_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/runtime/tensor.h"
#include "heddle/tools/cli/slots.h"

namespace heddle::cli {

// How far a compiled kernel's results may be from the interpreter's.
struct Tolerance {
  // From what the kernel computes, and the freedom that the language gives.
  static Tolerance Of(const Kernel& kernel, bool strict);
  static Tolerance Of(const Function& function, bool strict);

  // For floats: a share of the wanted value, or of the array's mean magnitude
  // if that is more, since a small result may be the difference of large ones.
  double relative = 0;
  // For integers, which may be rounded from such floats.
  int steps = 0;
};

// Says where and how `got` differs. Empty if it does not.
std::string Difference(const Tensor& got, const Tensor& want,
                       const Tolerance& tolerance);

// Runs the interpreter on `before`, a Fork of `after` from before the call.
// Returns a line that says how well the two agree.
absl::StatusOr<std::string> Verify(const Kernel& kernel, bool strict,
                                   std::span<const Slot> before,
                                   std::span<const Slot> after);
// The same, with the interpreter of the loop IR.
absl::StatusOr<std::string> Verify(const Function& function, bool strict,
                                   std::span<const Slot> before,
                                   std::span<const Slot> after);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_VERIFY_H_
