// Loads, stores and prefetches, each in the cheapest form that its index
// allows. None touches memory outside the span of its active lanes, but for
// local memory that is known to be there.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_
#define HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_

#include "heddle/backends/cpu/address.h"
#include "heddle/backends/cpu/frame.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::cpu {

Value* EmitLoad(Frame& frame, Expr load);
void EmitStore(Frame& frame, const Store& store);
void EmitPrefetch(Frame& frame, const Prefetch& prefetch);

// For those who have found a wider load than is written. It has no mask.
Value* LoadAt(Frame& frame, Expr pointer, Type type, const Address& address);

// The value of what has been read through `pointer`.
Value* Loaded(Frame& frame, Expr pointer, Value* stored, Scalar scalar);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_ACCESS_H_
