// Loads, stores and prefetches, each in the cheapest form that its index
// allows. None touches memory outside the span of its active lanes, but for
// local memory that is known to be there.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_
#define HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_

#include "heddle/backends/cpu/frame.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::cpu {

Value* EmitLoad(Frame& frame, Expr load);
void EmitStore(Frame& frame, const Store& store);
void EmitPrefetch(Frame& frame, const Prefetch& prefetch);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_
