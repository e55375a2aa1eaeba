// Brings a lowered function into the shape that the host's walk expects.

#ifndef HEDDLE_PASSES_GPU_PREPARE_H_
#define HEDDLE_PASSES_GPU_PREPARE_H_

#include "absl/status/status.h"
#include "heddle/ir/function.h"

namespace heddle::gpu {

// The body without its prefetches, and with one pointer for each buffer. Those
// of the buffer map are left free.
Block WithPlainPointers(const Function& function);

// Refuses such a body if it reads or writes one buffer as two types.
absl::Status CheckElements(const Function& function, const Block& body);

void RemoveFrees(Block& block);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_PREPARE_H_
