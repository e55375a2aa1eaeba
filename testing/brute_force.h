// Judges a schedule by running it, with the dependence test switched off.

#ifndef HEDDLE_TESTING_BRUTE_FORCE_H_
#define HEDDLE_TESTING_BRUTE_FORCE_H_

#include <optional>

#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"
#include "heddle/testing/trials.h"

namespace heddle::test {

// Whether the schedule gives the interpreter's answer in every trial, with its
// vector and parallel loops run forwards and also backwards. None if something
// other than a dependence refuses it.
//
// It sees values, not accesses. So it misses a race between two updates that
// commute, and a conflict whose result is overwritten or needs larger sizes.
std::optional<bool> KeepsTheAnswer(const Kernel& kernel,
                                   const Schedule& schedule,
                                   const Trials& trials);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_BRUTE_FORCE_H_
