// Carries out a plan, for one call.

#ifndef HEDDLE_RUNTIME_PLAN_MACHINE_H_
#define HEDDLE_RUNTIME_PLAN_MACHINE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "heddle/runtime/argument.h"
#include "heddle/runtime/plan/driver.h"
#include "heddle/runtime/plan/plan.h"
#include "heddle/runtime/plan/pool.h"
#include "heddle/runtime/signature.h"

namespace heddle::plan {

// What all calls of a plan share.
struct LoadedPlan {
  Signature signature;
  std::vector<HeddleParameter> described;  // Its CoreParameters.
  Plan plan;                               // Verified.
  std::unique_ptr<Module> module;          // Null if it has no kernels.
  std::vector<Pool::Block> tables;
  int64_t failure_words = 0;  // Enough for the record of any kernel.
};

// Returns when the device has finished, whether or not the call fails, unless
// Driver::Conclude lets it return sooner.
absl::Status Run(const LoadedPlan& loaded, Driver& driver, Pool& pool,
                 std::span<const Argument> arguments);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_MACHINE_H_
