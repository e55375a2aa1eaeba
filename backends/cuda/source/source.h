// The kernels of a program as CUDA C++, which includes no header.
//
// A kernel's arguments are, in order:
//  - for each gpu::Kernel::Parameter, a pointer, which may be null if it is
//    empty, or a scalar as it lies in memory;
//  - if it has checks, a pointer to the failure record. That is 64-bit words,
//    and starts as zeros; the first thread to fail puts its check's number in
//    the first four bytes, and the check's values in the words after the first;
//  - if it has tensor maps, an `int` that is 1 if all of them could be encoded,
//    and then the maps, of 128 bytes each.
//
// A pointer need only be aligned for its element. An atomic store of one byte
// exchanges the aligned pair of bytes around it. A strict program must be
// compiled with --fmad=false, and none with fast math.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_SOURCE_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_SOURCE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/source/architecture.h"
#include "heddle/backends/cuda/source/entry.h"
#include "heddle/backends/cuda/source/limits.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

struct Source {
  std::string text;
  std::vector<Entry> entries;  // One for each kernel.
};

// `program` was lowered for LimitsOf(architecture). This may add parameters to
// its kernels and Lets to its steps, so compile the host's plan afterwards.
absl::StatusOr<Source> WriteSource(gpu::Program& program,
                                   Architecture architecture);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_SOURCE_H_
