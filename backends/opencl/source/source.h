// The kernels of a program as OpenCL C 1.2.
//
// A kernel's arguments follow its gpu::Kernel::Parameters. A pointer is two: a
// buffer, which may be null if it is empty, and a `long` offset in elements. A
// scalar is one, as it lies in memory. If the kernel has checks, one more
// pointer follows, to the failure record. That is `long`s, and starts as zeros;
// the first thread to fail puts its check's number in the first four bytes, and
// the check's values in the words after the first.
//
// Buffers must be padded to four bytes, which narrower atomic stores exchange.

#ifndef HEDDLE_BACKENDS_OPENCL_SOURCE_SOURCE_H_
#define HEDDLE_BACKENDS_OPENCL_SOURCE_SOURCE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::opencl {

struct Source {
  std::string text;
  std::vector<std::string> symbols;  // One for each kernel.
  // What the text needs of a device, as in "cl_khr_fp64". f16 and bf16 are
  // computed in float, and need nothing.
  std::vector<std::string> extensions;
};

absl::StatusOr<Source> WriteSource(const gpu::Program& program);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_SOURCE_SOURCE_H_
