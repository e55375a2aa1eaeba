// Deals out a block's buffer to its threads, if each element is touched by only
// one. That is so where a digit of every index is the thread's own number:
//
//   allocate acc[64 * 64]                           allocate acc[16]
//   acc[(4 * ty + i) * 64 + 4 * tx + j] = ...   =>  acc[4 * i + j] = ...

#ifndef HEDDLE_PASSES_GPU_REGISTERS_H_
#define HEDDLE_PASSES_GPU_REGISTERS_H_

#include "absl/status/status.h"
#include "heddle/passes/gpu/nest.h"

namespace heddle::gpu {

// Takes a nest whose lone statements are pinned. Afterwards an Allocate is
// kShared exactly if it belongs to several threads, or the schedule said so.
// One that is kTensor stays so, or is refused.
absl::Status PartitionAmongThreads(Nest& nest);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_REGISTERS_H_
