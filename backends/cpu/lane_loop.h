// Vector accesses that the processor has no instruction for, as a loop over the
// active lanes. LLVM would write a branch for each, and take long over them.

#ifndef HEDDLE_BACKENDS_CPU_LANE_LOOP_H_
#define HEDDLE_BACKENDS_CPU_LANE_LOOP_H_

#include "heddle/backends/cpu/address.h"
#include "heddle/backends/cpu/frame.h"

namespace heddle::cpu {

// `mask` is a vector, or null for all lanes. Values are as memory holds them.
Value* LoadInLoop(Frame& frame, Expr pointer, Type type, const Address& address,
                  Value* mask);
void StoreInLoop(Frame& frame, Expr pointer, Type type, const Address& address,
                 Value* mask, Value* stored);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_LANE_LOOP_H_
