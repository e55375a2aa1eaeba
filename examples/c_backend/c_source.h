// A lowered function as one file of C11, which includes only standard headers.

#ifndef C_BACKEND_C_SOURCE_H_
#define C_BACKEND_C_SOURCE_H_

#include <string>

#include "heddle/ir/function.h"
#include "heddle/runtime/core/core.h"

namespace c_backend {

// The file exports a HeddleKernel, and a Runtime for whoever loads it to fill
// in. So it links with nothing of Heddle's.
inline constexpr char kKernelSymbol[] = "heddle_kernel";
inline constexpr char kRuntimeSymbol[] = "heddle_runtime";

struct Runtime {
  decltype(&heddle_fail) fail = heddle_fail;
  decltype(&heddle_parallel_for) parallel_for = heddle_parallel_for;
  decltype(&heddle_allocate) allocate = heddle_allocate;
  decltype(&heddle_free) free = heddle_free;
  decltype(&heddle_free_all) free_all = heddle_free_all;
};

std::string WriteC(const heddle::Function& function);

}  // namespace c_backend

#endif  // C_BACKEND_C_SOURCE_H_
