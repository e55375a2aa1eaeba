// Runs a kernel in the interpreter and in some other way, on the same data.

#ifndef HEDDLE_TESTING_COMPARE_H_
#define HEDDLE_TESTING_COMPARE_H_

#include <functional>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/runtime/argument.h"
#include "heddle/testing/trials.h"

namespace heddle::test {

using Runner = std::function<absl::Status(std::span<const Argument>)>;

// Fails unless, in every trial, either both calls fail with kInvalidArgument or
// both leave the same values in every array, to within the trials' tolerance.
// All NaNs count as the same, and so do both zeros. The first line of the
// message names the kind of difference.
//
// Returns the number of trials in which values were compared.
absl::StatusOr<int> CompareWithInterpreter(const Kernel& kernel,
                                           const Runner& runner,
                                           const Trials& trials);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_COMPARE_H_
