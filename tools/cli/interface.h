// What a caller must know of a function of the loop IR, in the form in which a
// kernel has it. Inputs are then read and made up in one way for both.

#ifndef HEDDLE_TOOLS_CLI_INTERFACE_H_
#define HEDDLE_TOOLS_CLI_INTERFACE_H_

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"

namespace heddle::cli {

// A kernel with no body, that has the parameters and the sizes of `function`,
// at any stage. Its assumptions are what the function asserts of them, as far
// as that is plain to see.
absl::StatusOr<Kernel> InterfaceOf(const Function& function);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_INTERFACE_H_
