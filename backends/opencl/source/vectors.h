// OpenCL C's vector types, for the operations that mean the same there.

#ifndef HEDDLE_BACKENDS_OPENCL_SOURCE_VECTORS_H_
#define HEDDLE_BACKENDS_OPENCL_SOURCE_VECTORS_H_

#include "heddle/backends/c_family/dialect.h"

namespace heddle::opencl {

// A vector of bools is an intN, with -1 for true.
const c_family::Vectors& OpenClVectors();

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_SOURCE_VECTORS_H_
