// Device functions around the PTX of matrix instructions and asynchronous
// copies. Each of these adds its text to the preamble, once.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_INSTRUCTIONS_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_INSTRUCTIONS_H_

#include <string>

#include "heddle/backends/cuda/source/dialect.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/type.h"

namespace heddle::cuda {

// Those that return a function's name say how it is called.

// f(elements...): one register of an operand.
std::string DefinePack(CudaCpp& dialect, Type element);
// f(registers, row)
std::string DefineLoadMatrix(CudaCpp& dialect, const layout::CopyAtom& atom,
                             int registers);
// f(sums, a, b), for a warp's atom.
std::string DefineMma(CudaCpp& dialect, const layout::MmaAtom& atom);
// f<a is transposed, b is>(sums, a, b), of two heddle_descriptor(first, bits).
// Also heddle_wgmma_begin<n>(sums), heddle_wgmma_commit(),
// heddle_wgmma_wait<groups left>() and heddle_wgmma_end<n>(sums).
std::string DefineWgmma(CudaCpp& dialect, const layout::MmaAtom& atom);

// heddle_proxy_fence(), which orders the thread's plain loads and stores in
// shared memory before later wgmmas and bulk copies. The slower
// heddle_full_proxy_fence() takes in global memory too.
void DefineProxyFence(CudaCpp& dialect);
// heddle_copy_async<word's bytes, elements>(to, from), heddle_copy_commit() and
// heddle_copy_wait<groups left>().
void DefineAsyncCopy(CudaCpp& dialect);
// f(to, map, barrier, coordinates...). Also the type heddle_tensor_map, and
// heddle_mbarrier_init, _expect, _wait and _end.
std::string DefineBulkCopy(CudaCpp& dialect, int rank);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_INSTRUCTIONS_H_
