// Calls native code on tensors in host memory.

#ifndef HEDDLE_RUNTIME_HOST_EXECUTABLE_H_
#define HEDDLE_RUNTIME_HOST_EXECUTABLE_H_

#include <memory>

#include "heddle/runtime/core/core.h"
#include "heddle/runtime/executable.h"
#include "heddle/runtime/signature.h"

namespace heddle {

// `kernel` is called through heddle_call, as that of a compiled library is.
// `code` is whatever keeps it loaded.
// `usual`, if any, comes first: it runs the kernel on arguments that it can
// tell heddle_call would pass as they are, and otherwise returns -1.
std::unique_ptr<Executable> MakeHostExecutable(Signature signature,
                                               HeddleKernel kernel,
                                               std::shared_ptr<void> code,
                                               HeddleKernel usual = nullptr);

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_HOST_EXECUTABLE_H_
