// Gathers from a buffer that is small enough to be held in registers.

#ifndef HEDDLE_BACKENDS_CPU_TABLE_LOOKUP_H_
#define HEDDLE_BACKENDS_CPU_TABLE_LOOKUP_H_

#include "heddle/backends/cpu/frame.h"

namespace heddle::cpu {

// Every lane of `load`, as memory holds it, whatever its mask. Null unless the
// processor can permute the buffer by a vector of indices.
Value* LookUpInRegisters(Frame& frame, Expr load);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_TABLE_LOOKUP_H_
