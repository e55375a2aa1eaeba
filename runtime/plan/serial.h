// Plans as bytes.

#ifndef HEDDLE_RUNTIME_PLAN_SERIAL_H_
#define HEDDLE_RUNTIME_PLAN_SERIAL_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/plan/plan.h"
#include "heddle/runtime/signature.h"

namespace heddle::plan {

// What an Artifact has as its code: a message of plan.proto.
absl::StatusOr<std::string> Serialize(const Plan& plan);

// Refuses a plan that refers to anything that it or the signature lacks, so
// that the host can carry out the result unchecked.
absl::StatusOr<Plan> Parse(std::string_view bytes, const Signature& signature);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_SERIAL_H_
