// The checks of a plan that is loaded.

#ifndef HEDDLE_RUNTIME_PLAN_VERIFIER_H_
#define HEDDLE_RUNTIME_PLAN_VERIFIER_H_

#include <string_view>

#include "absl/status/status.h"
#include "heddle/runtime/plan/plan.h"
#include "heddle/runtime/signature.h"

namespace heddle::plan {

// Whether every number in the plan stands for something of the right kind. That
// the plan ends, or that its kernels behave, is not checked.
absl::Status Verify(const Plan& plan, const Signature& signature);

absl::Status Malformed(std::string_view fault);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_VERIFIER_H_
