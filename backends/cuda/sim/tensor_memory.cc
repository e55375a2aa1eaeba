#include "heddle/backends/cuda/sim/tensor_memory.h"

namespace heddle::cuda::sim {

void TensorMemory::Reset() {
  allocations_.clear();
  may_allocate_ = true;
  last_columns_ = 0;
  stores_.clear();
}

}  // namespace heddle::cuda::sim
