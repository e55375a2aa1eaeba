// What lowering, and the autoscheduler in it, are told of a compilation.

#ifndef HEDDLE_LOWER_OPTIONS_H_
#define HEDDLE_LOWER_OPTIONS_H_

#include "heddle/heddle.h"
#include "heddle/passes/lower/lower.h"

namespace heddle {

// A target with no backend counts as a middling processor.
LowerOptions LowerOptionsFor(const CompileOptions& options);

}  // namespace heddle

#endif  // HEDDLE_LOWER_OPTIONS_H_
