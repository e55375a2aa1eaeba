// Expressions that take fewer instructions together than a node at a time.

#ifndef HEDDLE_BACKENDS_CPU_IDIOMS_H_
#define HEDDLE_BACKENDS_CPU_IDIOMS_H_

#include "heddle/backends/cpu/frame.h"

namespace heddle::cpu {

// Null, with nothing emitted, unless `e` is the root of one.
Value* EmitIdiom(Frame& frame, Expr e);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_IDIOMS_H_
