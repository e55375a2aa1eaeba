// Writes the loops by which a warp's threads combine their values, which are
// those with the atom gpu::kButterfly.
//
//   for (int bit = 0; bit < 5; ++bit) {
//     const float other = __shfl_xor_sync(0xFFFFFFFFu, part, 1 << bit);
//     part += other;
//   }

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_SHUFFLE_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_SHUFFLE_H_

#include <memory>

#include "heddle/backends/cuda/source/kernel_text.h"

namespace heddle::cuda {

std::unique_ptr<Extension> Shuffles(KernelText& text);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_SHUFFLE_H_
