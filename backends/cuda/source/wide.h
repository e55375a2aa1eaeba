// Moves dense vectors to and from memory in words of up to 16 bytes. What is
// computed stays a loop over the lanes, between arrays that become registers.
//
//   b[ramp(i, 1, 4)] = a[ramp(i, 1, 4)] * x4(s)
// =>
//   heddle_load<kAligned ? 16 : 4, 4>(a_lanes, a + i);
//   for lane in 0..4 { b_lanes[lane] = a_lanes[lane] * s }
//   heddle_store<kAligned ? 16 : 4, 4>(b + i, b_lanes);
//
// Under a tail's mask that is done if all lanes are active.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_WIDE_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_WIDE_H_

#include <memory>

#include "heddle/backends/cuda/source/kernel_text.h"

namespace heddle::cuda {

std::unique_ptr<Extension> WideAccesses(KernelText& text);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_WIDE_H_
