// The simulated driver as a shared library with NVIDIA's symbols, so that tests
// reach it as `-t cuda` reaches a real one.

#include <cuda.h>

#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/sim_driver/table.h"

// dlsym calls the resolver, so nothing has to repeat the parameters.
// NOLINTBEGIN(bugprone-macro-parentheses): they are declarations.
#define HEDDLE_EXPORT(name)                               \
  extern "C" decltype(&cu##name) HeddleResolve##name() {  \
    return heddle::cuda::sim_driver::SimulatedApi().name; \
  }                                                       \
  extern "C" [[gnu::ifunc("HeddleResolve" #name)]] decltype(cu##name) cu##name;
// NOLINTEND(bugprone-macro-parentheses)

HEDDLE_CUDA_FUNCTIONS(HEDDLE_EXPORT)
