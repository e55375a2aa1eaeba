// Runs a pipelined loop's copies ahead of the rest of it, by `cp.async`:
//
//   auto copy = [&](i64 k, int slot) { ... };
//   for (stage in 0..stages - 1) { copy(stage, stage); commit(); }
//   for (k in ...) {
//     wait<stages - 2>(); __syncthreads();
//     copy(k + stages - 1, last slot); commit();
//     ...
//   }
//
// Bulk copies are started by one thread, and end a phase of their slot's
// mbarrier. A slot is then refilled after the work of the next iteration has
// begun, so that one group of `wgmma`s is always under way.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_PIPELINE_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_PIPELINE_H_

#include <memory>

#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/backends/cuda/source/matrix.h"

namespace heddle::cuda {

std::unique_ptr<Extension> Pipelines(KernelText& text,
                                     MatrixInstructions& matrices);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_PIPELINE_H_
