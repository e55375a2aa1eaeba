// Writes large outputs past the caches. An ordinary store first reads its line
// from memory, and then pushes out data that is still wanted.

#ifndef HEDDLE_BACKENDS_CPU_STREAMING_H_
#define HEDDLE_BACKENDS_CPU_STREAMING_H_

#include "heddle/backends/cpu/frame.h"
#include "heddle/ir/function.h"

namespace heddle::cpu {

// At the kernel's start: finds the outputs that it never reads, and measures
// them.
void ChooseStreams(Frame& frame, const Function& function);

// Stores vectors, as memory holds them, interleaved from `base` on, and past
// the caches if that pays at run time. Does
// nothing and returns false if it never would.
bool StoreStreaming(Frame& frame, Expr pointer, Value* base,
                    llvm::ArrayRef<Value*> vectors);

// Such stores are in no order with others, so this comes wherever another
// thread may take over.
void FenceStreams(Frame& frame);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_STREAMING_H_
