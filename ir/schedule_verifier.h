// Checks the form of a schedule that did not come from the frontend.

#ifndef HEDDLE_IR_SCHEDULE_VERIFIER_H_
#define HEDDLE_IR_SCHEDULE_VERIFIER_H_

#include "absl/status/status.h"
#include "heddle/ir/schedule.h"

namespace heddle {

// Checks what schedule.h says that the frontend guarantees. Whether the
// schedule suits a kernel is decided when it is applied. A breach is
// kInvalidArgument, at the directive's location.
absl::Status Verify(const Schedule& schedule);

}  // namespace heddle

#endif  // HEDDLE_IR_SCHEDULE_VERIFIER_H_
