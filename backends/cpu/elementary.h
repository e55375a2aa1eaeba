// exp, log, pow, sin, cos, tanh and erf.
//
// For f32 they are inline polynomials, the same for scalars and vectors, so
// that every schedule gets the same bits. For f64 they call the C library.

#ifndef HEDDLE_BACKENDS_CPU_ELEMENTARY_H_
#define HEDDLE_BACKENDS_CPU_ELEMENTARY_H_

#include "heddle/backends/cpu/builder.h"
#include "heddle/ir/expr.h"

namespace heddle::cpu {

// Only Op::kPow uses `y`.
Value* Elementary(Builder& b, Op op, Value* x, Value* y);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ELEMENTARY_H_
