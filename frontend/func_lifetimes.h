// A func may be computed anywhere between its definition and its last use, so
// nothing that it reads may change in between.

#ifndef HEDDLE_FRONTEND_FUNC_LIFETIMES_H_
#define HEDDLE_FRONTEND_FUNC_LIFETIMES_H_

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "heddle/ir/kernel.h"

namespace heddle::frontend {

// Checks that, and puts the funcs in an order where each calls only earlier
// ones. `positions` says for each func how many statements of the kernel's body
// come before its definition.
absl::Status OrderAndCheckFuncs(Kernel& kernel,
                                std::span<const size_t> positions);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_FUNC_LIFETIMES_H_
