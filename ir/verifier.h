// Checks the rules of the loop IR, so that a faulty pass is caught at once.

#ifndef HEDDLE_IR_VERIFIER_H_
#define HEDDLE_IR_VERIFIER_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "heddle/ir/function.h"

namespace heddle {

// Checks what function.h and expr.h promise of scopes, types, lanes and ranks,
// and the limits of limits.h, at any stage of the pipeline. It meets a node
// once for each statement that uses it, and does not prove accesses in bounds.
// A breach is kInternal, and quotes the statement.
absl::Status Verify(const Function& function);

// The same breach, for a caller that knows where the function's parts came
// from.
struct Fault {
  std::string message;
  const Stmt* statement = nullptr;  // Null if it is in no one statement.
  Expr subject;                     // What the message is about, if anything.
  bool is_limit = false;            // It is only too deep, or unrolled too far.
};
std::optional<Fault> FindFault(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_IR_VERIFIER_H_
