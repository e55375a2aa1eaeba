// Checks the rules of the loop IR, so that a faulty pass is caught at once.

#ifndef HEDDLE_IR_VERIFIER_H_
#define HEDDLE_IR_VERIFIER_H_

#include "absl/status/status.h"
#include "heddle/ir/function.h"

namespace heddle {

// Checks what function.h and expr.h promise of scopes, types, lanes and ranks,
// and the limits of limits.h, at any stage of the pipeline, in linear time. It
// does not prove accesses in bounds. A breach is kInternal, and quotes the
// statement.
absl::Status Verify(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_IR_VERIFIER_H_
